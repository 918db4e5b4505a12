package rm

import (
	"context"
	"net/http"

	"heddle/internal/rm/internalapi"
	"heddle/internal/rm/rest"
	"heddle/internal/webapp"
	"heddle/internal/yarn"
)

// withoutSubmissions is the REST API's backend when submissions over HTTP are switched off. It refuses the two calls that
// make an application, by whichever route they come.
type withoutSubmissions struct{ rest.Daemon }

var errNoSubmissions = webapp.Errorf(http.StatusForbidden, "App submission via REST is disabled: %s is false", internalapi.SubmissionsKey)

func (withoutSubmissions) NewApplication(context.Context) (yarn.NewApplication, error) {
	return yarn.NewApplication{}, errNoSubmissions
}

func (withoutSubmissions) Submit(context.Context, yarn.Submission) error { return errNoSubmissions }
