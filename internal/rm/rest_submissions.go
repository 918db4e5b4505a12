package rm

import (
	"context"
	"net/http"

	"heddle/internal/rm/internalapi"
	"heddle/internal/rm/rest"
	"heddle/internal/webapp"
	"heddle/internal/yarn"
)

// restDaemon is what the REST routes may ask of the daemon.
func (d *activeServices) restDaemon(all rest.Daemon) rest.Daemon {
	if d.settings.web.Submissions {
		return all
	}
	return withoutSubmissions{all}
}

// withoutSubmissions refuses the two calls that make an application, by whichever route they come.
type withoutSubmissions struct{ rest.Daemon }

var errNoSubmissions = webapp.Errorf(http.StatusForbidden, "App submission via REST is disabled: %s is false", internalapi.SubmissionsKey)

func (withoutSubmissions) NewApplication(context.Context) (yarn.NewApplication, error) {
	return yarn.NewApplication{}, errNoSubmissions
}

func (withoutSubmissions) Submit(context.Context, yarn.Submission) error { return errNoSubmissions }
