package protocol

import (
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	pb "heddle/internal/pb/yarnpb"
	"heddle/internal/protocol/wire"
	"heddle/internal/rpc"
	"heddle/internal/yarn"
)

func TestEveryMethodRoundTrips(t *testing.T) {
	var n network
	f, o := n.serveFake(t, "rm:1"), n.options("rm:1")
	roundTrip[Applications](t, f, closing(t, NewApplicationsClient(o)))
	roundTrip[AMProtocol](t, f, closing(t, NewAMClient(o)))
	roundTrip[ResourceTracker](t, f, closing(t, NewResourceTrackerClient(o)))
	roundTrip[Containers](t, f, closing(t, NewContainersClient(o)))
	roundTrip[Admin](t, f, closing(t, NewAdminClient(o)))
}

// roundTrip calls each method of a service with full samples, and then again to be refused.
func roundTrip[Service any](t *testing.T, f *fake, client Service) {
	for method := range reflect.TypeFor[Service]().Methods() {
		t.Run(method.Name, func(t *testing.T) {
			var s sampler
			want, args := fakeCall{Method: method.Name, User: "alice"}, []reflect.Value{reflect.ValueOf(t.Context())}
			for i := 1; i < method.Type.NumIn(); i++ {
				args = append(args, s.sample(method.Type.In(i)))
				want.Args = append(want.Args, args[i].Interface())
			}
			var reply any
			if method.Type.NumOut() == 2 {
				reply = s.sample(method.Type.Out(0)).Interface()
			}
			invoke := func() (any, error) {
				results := reflect.ValueOf(client).MethodByName(method.Name).Call(args)
				err, _ := results[len(results)-1].Interface().(error)
				return results[0].Interface(), err
			}

			f.expect(reply)
			got, err := invoke()
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff([]fakeCall{want}, f.seen()); diff != "" {
				t.Errorf("request (-sent +received):\n%s", diff)
			}
			if diff := cmp.Diff(reply, got, cmpopts.EquateEmpty()); diff != "" {
				t.Errorf("reply (-sent +received):\n%s", diff)
			}

			f.expect(nil, yarn.ErrAppNotFound.Errorf("not here"))
			if _, err := invoke(); !errors.Is(err, yarn.ErrAppNotFound) || err.Error() != "not here" {
				t.Errorf("a refusal arrived as %#v", err)
			}
		})
	}
}

func TestAnIncreaseIsAnUpdate(t *testing.T) {
	var n network
	f := n.serveFake(t, "rm:1")
	tokens := []yarn.Token{{Identifier: []byte("id"), Password: []byte("password"), Kind: "kind", Service: "service"}}
	want := yarn.BatchResult{Succeeded: []yarn.ContainerID{{ID: 7}}}
	f.expect(want)
	got, err := call(t.Context(), closing(t, NewContainersClient(n.options("rm:1"))).client, wire.Increase, tokens)
	seen := f.seen()
	if err != nil || !cmp.Equal(got, want) || !cmp.Equal(seen, []fakeCall{{Method: "Update", User: "alice", Args: []any{tokens}}}) {
		t.Errorf("got %v, %v, after the calls %v", got, err, seen)
	}
}

func TestUnknownQueueIsNil(t *testing.T) {
	var n network
	n.serveFake(t, "rm:1")
	queue, err := closing(t, NewApplicationsClient(n.options("rm:1"))).Queue(t.Context(), yarn.QueueQuery{Name: "nope"})
	if queue != nil || err != nil {
		t.Errorf("got %v, %v; want neither", queue, err)
	}
}

func TestBadRequestNeverReachesTheImplementation(t *testing.T) {
	var n network
	f := n.serveFake(t, "rm:1")
	request := yarn.AllocateRequest{Asks: []yarn.ResourceRequest{{ResourceName: yarn.Anywhere, Count: -1}}}
	_, err := closing(t, NewAMClient(n.options("rm:1"))).Allocate(t.Context(), request)
	if !errors.Is(err, yarn.ErrInvalidResourceRequest) || len(f.seen()) != 0 {
		t.Errorf("got %v, after the calls %v", err, f.seen())
	}
}

func TestWhatJavaSees(t *testing.T) {
	var n network
	f := n.serveFake(t, "rm:1")
	f.expect(nil, fmt.Errorf("saving: %w", io.ErrShortWrite))
	for _, c := range []struct {
		service             service
		method, class, text string
	}{
		{adminService, "refreshQueues", "YarnException", "saving: short write"},
		{applicationClientService, "submitReservation", "YarnException", "the reservation system (submitReservation)"},
	} {
		raw := closing(t, rpc.NewClient(rpc.ClientConfig{Address: "rm:1", Protocol: c.service.name, User: "alice", Dial: n.dial}))
		err := raw.Call(t.Context(), c.method, &pb.Empty{}, &pb.Empty{})
		got, ok := errors.AsType[*rpc.Error](err)
		if !ok || got.Class != "org.apache.hadoop.yarn.exceptions."+c.class || !strings.Contains(got.Message, c.text) {
			t.Errorf("%s: got %#v, want %q with %q", c.method, err, c.class, c.text)
		}
	}
}

func TestResourceTypesAreAnswered(t *testing.T) {
	var n network
	n.serveFake(t, "rm:1")
	c := closing(t, NewApplicationsClient(n.options("rm:1")))
	if got, err := call(t.Context(), c.client, wire.ResourceTypes, wire.None{}); err != nil || !cmp.Equal(got, testTypes) {
		t.Errorf("got %v, %v; want %v", got, err, testTypes)
	}
}

func TestTokenNamesTheCaller(t *testing.T) {
	var n network
	f := &fake{}
	config := rpc.ServerConfig{RequireToken: true, Tokens: func(identifier []byte) (rpc.Identity, error) {
		return rpc.Identity{User: string(identifier), Password: []byte("right")}, nil
	}}
	n.serve(t, "rm:1", config, func(s *rpc.Server) { ServeAMProtocol(s, nil, f) })
	finish := func(ctx context.Context, password string) error {
		o := n.options("rm:1")
		o.Token = func() yarn.Token { return yarn.Token{Identifier: []byte("attempt"), Password: []byte(password)} }
		_, err := closing(t, NewAMClient(o)).Finish(ctx, yarn.FinishAMRequest{})
		return err
	}
	if err := finish(t.Context(), "wrong"); !errors.Is(err, yarn.ErrInvalidToken) {
		t.Errorf("with a wrong password: %#v", err)
	}
	if err := finish(t.Context(), "right"); err != nil || len(f.seen()) != 1 || f.seen()[0].User != "attempt" {
		t.Errorf("with the right password: %v, after the calls %v", err, f.seen())
	}
}
