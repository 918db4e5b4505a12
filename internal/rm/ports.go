package rm

import (
	"cmp"
	"context"
	"net"
	"strconv"
	"strings"

	"heddle/internal/listen"
)

// Addresses are host:port, as clients should dial them.
type Addresses struct{ Client, Scheduler, Tracker, Admin, Web string }

type ports struct {
	client, scheduler, tracker, admin, web net.Listener
	addresses                              Addresses
}

// openPorts opens all five before anything is stored or served, so that a busy one costs nothing.
// The caller closes them, even after an error.
func openPorts(ctx context.Context, s Settings) (*ports, error) {
	p, publicNames := &ports{}, map[string]string{}
	for _, each := range []struct {
		key, address string
		listener     *net.Listener
		public       *string
	}{
		{"address", s.addresses.Client, &p.client, &p.addresses.Client},
		{"scheduler.address", s.addresses.Scheduler, &p.scheduler, &p.addresses.Scheduler},
		{"resource-tracker.address", s.addresses.Tracker, &p.tracker, &p.addresses.Tracker},
		{"admin.address", s.addresses.Admin, &p.admin, &p.addresses.Admin},
		{"webapp.address", s.addresses.Web, &p.web, &p.addresses.Web},
	} {
		host, number, _ := net.SplitHostPort(each.address)
		listener, err := listen.Listen(ctx, net.JoinHostPort(cmp.Or(s.bindHost, host), number), s.addressKey(each.key))
		if err != nil {
			return p, err
		}
		if publicNames[host] == "" {
			publicNames[host] = listen.PublicName(ctx, host)
		}
		*each.listener, *each.public = listener, net.JoinHostPort(publicNames[host], strconv.Itoa(int(listen.Number(listener))))
	}
	return p, nil
}

func (s Settings) addressKey(name string) string {
	return strings.TrimSuffix(prefix+name+"."+s.addresses.ID, ".")
}

// closeActiveOnly closes the ports that only an active ResourceManager has open, which is how Hadoop's clients find it.
func (p *ports) closeActiveOnly() {
	for _, listener := range []net.Listener{p.client, p.scheduler, p.tracker} {
		_ = listener.Close() // as in close
	}
}

func (p *ports) reopenActiveOnly(ctx context.Context, s Settings) error {
	for name, listener := range map[string]*net.Listener{"address": &p.client, "scheduler.address": &p.scheduler, "resource-tracker.address": &p.tracker} {
		again, err := listen.Listen(ctx, (*listener).Addr().String(), s.addressKey(name))
		if err != nil {
			return err
		}
		*listener = again
	}
	return nil
}

func (p *ports) all() []net.Listener {
	return []net.Listener{p.client, p.scheduler, p.tracker, p.admin, p.web}
}

func (p *ports) close() {
	for _, listener := range p.all() {
		if listener != nil {
			_ = listener.Close() // a server that has used it has closed it already
		}
	}
}
