package hadoopclient

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"syscall"
	"time"

	"heddle/internal/dfs/storage"
)

// A frame is the length of its body (4 bytes), the id of its call (4), its kind (1) and the body. Numbers are big-endian, and
// a string is its length (4) and UTF-8. Within a call, requests and replies alternate, so a slow call delays no other, and
// neither side queues data. The Java side is java/src/heddle/Frame.java. Both are in one binary, so there are no versions.
type frame struct {
	id   uint32
	kind kind
	body []byte
}

const (
	headerSize = 9
	chunkSize  = 256 << 10 // of a read or a write
	maxReply   = 1 << 20

	// jvmID is the id of frames that belong to no call: kindConfigure, heartbeats (kindOK), and the JVM's last kindError.
	jvmID = 0
)

type kind byte

// kindConfigure is the first request. It holds the name and the value of each property, and has no reply.
const kindConfigure kind = 0

// These start a call. Each body begins with the credentials, the scheme, the authority and the path.
const (
	kindStat     kind = iota + 1 // the reply is a status
	kindList                     // each reply is a page of statuses, and the last is empty
	kindOpen                     // the reply is the file's length (8)
	kindPublish                  // also a mode (2) and the temporary path
	kindMkdirAll                 // also a mode (2)
	kindRemove
	kindRemoveAll
	kindGetTokens // also the renewer and the tokens that are held; the reply has the new ones
)

// These are calls of one request, whose body is the credentials and a token.
const (
	kindRenewToken kind = iota + kindGetTokens + 1 // the reply is the new expiry in milliseconds (8)
	kindCancelToken
)

// These continue a call.
const (
	kindNextPage kind = iota + 16
	kindRead          // an offset (8) and a length (4); the reply is shorter only at the end of the file
	kindWrite         // data
	kindCommit        // the reply comes when the file is in place
	kindAbort         // the reply comes when the temporary file is gone
	kindEnd           // may come at any time, and has no reply
)

// These are replies.
const (
	kindOK    kind = iota + 32
	kindError      // an index into errorCodes (1), and then the message; it ends the call
)

var errorCodes = [...]error{
	nil, fs.ErrNotExist, fs.ErrPermission, fs.ErrExist, syscall.ENOTDIR, syscall.EISDIR, syscall.ENOTEMPTY, errors.ErrUnsupported,
}

var errMalformed = errors.New("the Hadoop client sent a malformed reply")

func (f frame) header() []byte {
	header := binary.BigEndian.AppendUint32(make([]byte, 0, headerSize), uint32(len(f.body)))
	header = binary.BigEndian.AppendUint32(header, f.id)
	return append(header, byte(f.kind))
}

func parseHeader(header [headerSize]byte) (f frame, bodySize int64) {
	return frame{id: binary.BigEndian.Uint32(header[4:]), kind: kind(header[8])}, int64(binary.BigEndian.Uint32(header[:]))
}

func appendStrings(body []byte, texts ...string) []byte {
	for _, text := range texts {
		body = binary.BigEndian.AppendUint32(body, uint32(len(text)))
		body = append(body, text...)
	}
	return body
}

func cutString(body []byte) (text string, rest []byte, ok bool) {
	if len(body) < 4 || int64(binary.BigEndian.Uint32(body)) > int64(len(body)-4) {
		return "", nil, false
	}
	end := 4 + binary.BigEndian.Uint32(body)
	return string(body[4:end]), body[end:], true
}

func appendMode(body []byte, perm fs.FileMode) []byte {
	return binary.BigEndian.AppendUint16(body, storage.PermissionOf(perm))
}

var fileTypes = [...]fs.FileMode{0, fs.ModeDir, fs.ModeSymlink}

// cutStatus reads a status: a name, an index into fileTypes (1), a mode (2), a length (8) and a time of modification in
// milliseconds (8).
func cutStatus(body []byte) (info fs.FileInfo, rest []byte, err error) {
	const fixedSize = 1 + 2 + 8 + 8
	name, body, ok := cutString(body)
	if !ok || len(body) < fixedSize || int(body[0]) >= len(fileTypes) {
		return nil, nil, errMalformed
	}
	mode := fileTypes[body[0]] | storage.ModeOf(binary.BigEndian.Uint16(body[1:]))
	size := int64(binary.BigEndian.Uint64(body[3:]))
	modified := time.UnixMilli(int64(binary.BigEndian.Uint64(body[11:])))
	return storage.NewFileInfo(name, size, mode, modified), body[fixedSize:], nil
}

// A codedError matches its code, which its message need not repeat.
type codedError struct {
	code    error
	message string
}

func parseError(body []byte, secrets masker) error {
	if len(body) == 0 || int(body[0]) >= len(errorCodes) {
		return errMalformed
	}
	return &codedError{code: errorCodes[body[0]], message: secrets.mask(string(body[1:]))}
}

func (e *codedError) Error() string { return e.message }
func (e *codedError) Unwrap() error { return e.code }
