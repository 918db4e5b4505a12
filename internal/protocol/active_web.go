package protocol

import (
	"context"
	"fmt"
	"net/http"
	"strings"
)

// ActiveWeb is the web address of the active ResourceManager. With failover, it asks them all at once.
func (s Settings) ActiveWeb(ctx context.Context) (string, error) {
	if s.RMs == nil {
		return s.Web, nil
	}
	ctx, cancel := context.WithTimeout(ctx, 3*hedgeDelay)
	defer cancel()
	all := s.AtEachRM(s.Web)
	answers := make(chan string, len(all))
	for _, address := range all {
		go func() {
			if !isActive(ctx, address) {
				address = ""
			}
			answers <- address
		}()
	}
	for range all {
		if address := <-answers; address != "" {
			return address, nil
		}
	}
	return "", fmt.Errorf("%w from an active ResourceManager at %s", ErrUnreachable, strings.Join(all, " or "))
}

func isActive(ctx context.Context, address string) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/isActive", nil)
	if err != nil {
		return false
	}
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request) // straight there: no proxy, no redirect
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}
