package webapp

import (
	"io"
	"net/http"
)

// SendText streams an answer of any length. It returns a failure only while that can still be sent as a refusal.
func SendText(w http.ResponseWriter, kind string, write func(io.Writer) error) error {
	var text textStream
	defer text.to(w, kind)()
	return text.finish(write(&text))
}

type textStream struct{ stream }

func (s *textStream) Write(text []byte) (int, error) {
	s.buffer = append(s.buffer, text...)
	s.flushIfFull()
	return len(text), s.err
}
