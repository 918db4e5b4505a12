package mapreduce

import (
	"crypto/hmac"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"heddle/internal/auth"
	"heddle/internal/listen"
	"heddle/internal/nm/shuffle/appfiles"
)

// Both sides send these in the headers "name" and "version".
const (
	protocolName    = "mapreduce"
	protocolVersion = "1.0.0"
)

// A part is one map's share of a reply.
type part struct {
	key    outputKey
	header []byte
	root   string // that has the data file

	offset, length int64
}

// maxHeaderBytes bounds the headers of one reply. Tez's 75 maps with 1,000 partitions each take 5 MB.
const maxHeaderBytes = 32 << 20

func (s *Server) serveHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("name", protocolName)
	w.Header().Set("version", protocolVersion)
	w.Header().Set("Connection", "close")
	if r.Context().Value(overLimitKey{}) == true {
		w.Header().Set("Retry-After", "1000") // Hadoop's Fetcher reads it as milliseconds
		http.Error(w, "this node has reached "+s.settings.prefix+"max.connections", http.StatusTooManyRequests)
		return
	}
	if status, err := s.fetch(w, r); err != nil {
		// Fetchers show only the status, so the node's log is where the cause is found.
		s.log.Warn("refused a fetch", "peer", r.RemoteAddr, "status", status, "cause", err)
		http.Error(w, err.Error(), status)
	}
}

func (s *Server) fetch(w http.ResponseWriter, r *http.Request) (status int, err error) {
	if r.Method != http.MethodGet {
		return http.StatusMethodNotAllowed, errors.New("map output is fetched with GET")
	}
	if r.Header.Get("name") != protocolName || r.Header.Get("version") != protocolVersion {
		return http.StatusBadRequest, fmt.Errorf("incompatible shuffle request: the headers name and version must be %s and %s",
			protocolName, protocolVersion)
	}
	req, err := parseRequest(r.URL.RawQuery, s.settings.isTez())
	if err != nil {
		return http.StatusBadRequest, err
	}
	j, ok := s.job(req.job)
	if !ok {
		return http.StatusUnauthorized, fmt.Errorf("the job %.100q has ended, or has run nothing on this node", req.job)
	}
	hash := r.Header.Get("UrlHash")
	if !hmac.Equal([]byte(hash), []byte(j.sign(strconv.Itoa(int(listen.Number(s.listener)))+r.RequestURI))) {
		return http.StatusUnauthorized, fmt.Errorf("the UrlHash header is not this URL signed with the secret of %s", req.job)
	}
	folder := appfiles.NewFolder(j.Owner)
	defer folder.Close()
	if req.deletion != nil {
		w.Header().Set("ReplyHash", j.sign(hash))
		return http.StatusInternalServerError, s.delete(folder, req)
	}
	parts, length, err := s.locate(folder, j, req)
	if err != nil {
		return http.StatusInternalServerError, err
	}
	w.Header().Set("ReplyHash", j.sign(hash))
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Length", strconv.FormatInt(length, 10))
	if req.keepAlive || s.settings.keepAlive {
		w.Header().Set("Connection", "keep-alive")
		w.Header().Set("Keep-Alive", fmt.Sprintf("timeout=%.0f", s.settings.idleTimeout.Seconds()))
	}
	if err := s.send(w, folder, parts); err != nil {
		s.log.Warn("a fetch broke off", "peer", r.RemoteAddr, "job", req.job, "cause", err)
		panic(http.ErrAbortHandler) // too late for a status
	}
	return http.StatusOK, nil
}

// locate finds every part before any is sent, so that a failure can still be answered with an HTTP status.
func (s *Server) locate(folder *appfiles.Folder, j job, req request) (parts []part, length int64, err error) {
	parts = make([]part, len(req.maps))
	budget := maxHeaderBytes
	for i, id := range req.maps {
		key := outputKey{j.App, req.dag, id}
		out, ok := s.outputs.get(key)
		if !ok {
			out, err = loadOutput(folder, s.roots(), key, s.settings)
			if err != nil {
				return nil, 0, err
			}
			s.outputs.add(key, out)
		}
		p := &parts[i]
		*p = part{key: key, root: out.root, header: make([]byte, 0, len(id)+24)}
		if s.settings.isTez() {
			p.header = auth.AppendVInt(p.header, req.last-req.first+1)
		}
		for partition := req.first; partition <= req.last; partition++ {
			if err := p.add(out, partition); err != nil {
				s.outputs.remove(key)
				return nil, 0, fmt.Errorf("the index of map %s: %w", id, err)
			}
			if len(p.header) > budget {
				return nil, 0, fmt.Errorf("the headers of the partitions take more than %d bytes; fetch fewer maps at once", maxHeaderBytes)
			}
		}
		budget -= len(p.header)
		length += int64(len(p.header)) + p.length
	}
	return parts, length, nil
}

// add appends a partition, which must follow the earlier ones in the data file.
func (p *part) add(out output, partition int64) error {
	rec, err := out.record(partition)
	switch {
	case err != nil:
		return err
	case p.length == 0:
		p.offset = rec.offset
	case rec.length > 0 && rec.offset != p.offset+p.length:
		return fmt.Errorf("partition %d does not follow the one before it", partition)
	}
	p.length += rec.length
	// Hadoop's ShuffleHeader has the two lengths in the other order than the index has.
	p.header = auth.AppendText(p.header, p.key.id)
	p.header = auth.AppendVInt(auth.AppendVInt(auth.AppendVInt(p.header, rec.length), rec.rawLength), partition)
	return nil
}

func (s *Server) send(w http.ResponseWriter, folder *appfiles.Folder, parts []part) error {
	sender := appfiles.NewSender(w, http.NewResponseController(w).SetWriteDeadline)
	for _, p := range parts {
		if err := p.send(sender, folder); err != nil {
			s.outputs.remove(p.key) // if the file has changed, the fetcher's next try is told how
			return err
		}
	}
	return sender.Flush()
}

func (p part) send(sender *appfiles.Sender, folder *appfiles.Folder) error {
	file, err := folder.Open(p.root, p.key.dataFile())
	if err != nil {
		return err
	}
	defer file.Close()
	if err := sender.Bytes(p.header); err != nil {
		return err
	}
	return sender.Piece(file, p.offset, p.length)
}
