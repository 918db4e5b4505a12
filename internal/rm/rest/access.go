package rest

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"

	"heddle/internal/webapp"
)

// userInfo gives Hadoop's ClusterUserInfo.
func (a *api) userInfo(r *http.Request) (webapp.Answer, error) {
	caller, err := a.rm.CallerName(r.Context())
	if err != nil {
		return webapp.Answer{}, err
	}
	return bare("clusterUserInfo", webapp.Object{"rmLoginUser": a.LoginUser, "requestedUser": caller})
}

// queueAccess gives Hadoop's RMQueueAclInfo.
func (a *api) queueAccess(r *http.Request) (webapp.Answer, error) {
	const submit, administer = "SUBMIT_APPLICATIONS", "ADMINISTER_QUEUE"
	queue := r.PathValue("queue")
	user := r.URL.Query().Get("user")
	access := cmp.Or(r.URL.Query().Get("queue-acl-type"), submit)
	if user == "" || len(user) > 255 {
		return webapp.Answer{}, errors.New("name the user, in up to 255 bytes, as in ?user=ann")
	}
	if access != submit && access != administer {
		return webapp.Answer{}, fmt.Errorf("queue-acl-type is %.80q; it should be %s or %s", access, submit, administer)
	}
	rights, err := a.rm.RightsOf(r.Context(), user, queue)
	if err != nil {
		return webapp.Answer{}, err
	}
	allowed := rights.Submit
	if access == administer {
		allowed = rights.Administer
	}
	diagnostics := ""
	if !allowed {
		diagnostics = fmt.Sprintf("User=%s doesn't have access to queue=%s with acl-type=%s", user, queue, access)
	}
	return bare("rmQueueAclInfo", webapp.Object{"allowed": allowed, "user": user, "diagnostics": diagnostics})
}
