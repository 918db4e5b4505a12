package webapp

import (
	"bytes"
	"net/http"
	"runtime/pprof"
)

// Stacks serves /stacks: the stacks of all goroutines, with equal ones counted and shown once, and without the values of
// arguments. Hadoop: HttpServer2.StackServlet.
func Stacks() http.HandlerFunc {
	collecting := make(chan struct{}, 1) // the memory that it takes grows with the goroutines
	return func(w http.ResponseWriter, r *http.Request) {
		select {
		case collecting <- struct{}{}:
		case <-r.Context().Done():
			return
		}
		var text bytes.Buffer
		_ = pprof.Lookup("goroutine").WriteTo(&text, 1) // a buffer takes every write
		<-collecting
		setType(w, "text/plain")
		_, _ = text.WriteTo(w) // the client has hung up
	}
}
