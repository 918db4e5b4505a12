package auth

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"heddle/internal/pb/ipcpb"
	"heddle/internal/yarn"
)

// A token file opens with the magic, then a byte that names the format.
const (
	credentialsMagic = "HDTS"
	formatWritable   = 0
	formatProtobuf   = 1
)

// maxCredentials bounds a file, in bytes: once read, a tiny entry takes far more memory than it did in the file.
const maxCredentials = 4 << 20

// Credentials is Hadoop's token file: tokens and secrets, each under an alias. The zero value is an empty one. Hadoop:
// Credentials.
type Credentials struct {
	tokens  map[string]yarn.Token
	secrets map[string][]byte
}

// NewCredentials holds each token under the name of its service, where Hadoop's clients look for it. Of two for one service, the
// later stays.
func NewCredentials(tokens ...yarn.Token) *Credentials {
	c := &Credentials{}
	for _, token := range tokens {
		c.SetToken(token.Service, token)
	}
	return c
}

// SetToken adds a token, in place of any that had its alias. An attempt's AMRM token goes under the empty alias.
func (c *Credentials) SetToken(alias string, token yarn.Token) {
	if c.tokens == nil {
		c.tokens = map[string]yarn.Token{}
	}
	c.tokens[alias] = token
}

// Token finds a token of the given kind. Of several, it takes the one whose alias sorts first.
func (c *Credentials) Token(kind string) (yarn.Token, bool) {
	for _, alias := range slices.Sorted(maps.Keys(c.tokens)) {
		if token := c.tokens[alias]; token.Kind == kind {
			return token, true
		}
	}
	return yarn.Token{}, false
}

// Tokens are in the order of their aliases. A nil file has none.
func (c *Credentials) Tokens() (tokens []yarn.Token) {
	if c == nil {
		return nil
	}
	for _, alias := range slices.Sorted(maps.Keys(c.tokens)) {
		tokens = append(tokens, c.tokens[alias])
	}
	return tokens
}

// RemoveKind removes every token of a kind.
func (c *Credentials) RemoveKind(kind string) {
	maps.DeleteFunc(c.tokens, func(_ string, token yarn.Token) bool { return token.Kind == kind })
}

// Secret gives the secret with an alias, or nil.
func (c *Credentials) Secret(alias string) []byte { return c.secrets[alias] }

// SetSecret adds a secret, in place of any that had its alias.
func (c *Credentials) SetSecret(alias string, secret []byte) {
	if c.secrets == nil {
		c.secrets = map[string][]byte{}
	}
	c.secrets[alias] = secret
}

// IsEmpty reports whether there is neither a token nor a secret.
func (c *Credentials) IsEmpty() bool { return len(c.tokens)+len(c.secrets) == 0 }

// Bytes writes the file in the Writable format, which every version of Hadoop reads.
func (c *Credentials) Bytes() []byte {
	b := AppendVInt(append([]byte(credentialsMagic), formatWritable), int64(len(c.tokens)))
	for _, alias := range slices.Sorted(maps.Keys(c.tokens)) {
		b = appendToken(AppendText(b, alias), c.tokens[alias])
	}
	b = AppendVInt(b, int64(len(c.secrets)))
	for _, alias := range slices.Sorted(maps.Keys(c.secrets)) {
		b = AppendText(AppendText(b, alias), c.secrets[alias])
	}
	return b
}

// ParseCredentials reads either format. No bytes at all are an empty file, as Flink sends it. Whatever follows the
// last entry is ignored, as in Java: Spark sends the zeros at the end of its buffer too.
func ParseCredentials(file []byte) (*Credentials, error) {
	c := &Credentials{secrets: map[string][]byte{}}
	if len(file) == 0 {
		return c, nil
	}
	if len(file) > maxCredentials {
		return nil, yarn.ErrRefused.Errorf(
			"the credentials take %d bytes, over the limit of %d; ship large secrets as files", len(file), maxCredentials)
	}
	var err error
	switch rest, ok := bytes.CutPrefix(file, []byte(credentialsMagic)); {
	case !ok || len(rest) == 0:
		err = fmt.Errorf("they do not start with %s and a format", credentialsMagic)
	case rest[0] == formatWritable:
		err = c.readWritable(rest[1:])
	case rest[0] == formatProtobuf:
		err = c.readProtobuf(rest[1:])
	default:
		err = fmt.Errorf("format %d is unknown", rest[0])
	}
	if err != nil {
		return nil, yarn.ErrRefused.Errorf(
			"cannot read the credentials: %v; write them with Credentials.writeTokenStorageToStream", err)
	}
	return c, nil
}

// TokenFileVariable names the token files of a process, with commas between them. A node sets it for each container.
const TokenFileVariable = "HADOOP_TOKEN_FILE_LOCATION"

// EnvironmentCredentials joins the files that TokenFileVariable names. Without it they are empty. Hadoop:
// UserGroupInformation.createLoginUser.
func EnvironmentCredentials() (*Credentials, error) {
	all := &Credentials{tokens: map[string]yarn.Token{}, secrets: map[string][]byte{}}
	names := []string{os.Getenv(TokenFileVariable)}
	if _, err := os.Stat(names[0]); err != nil { // else a comma is a part of the one name
		names = strings.Split(names[0], ",")
		for i := range names {
			names[i] = strings.TrimSpace(names[i])
		}
	}
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return name == "" }) {
		c, err := readCredentialsFile(name)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", TokenFileVariable, err)
		}
		maps.Copy(all.tokens, c.tokens)
		maps.Copy(all.secrets, c.secrets)
	}
	return all, nil
}

func readCredentialsFile(name string) (*Credentials, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, fmt.Errorf("%w; name a token file, or unset the variable", err)
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxCredentials+1))
	if err != nil {
		return nil, err
	}
	c, err := ParseCredentials(content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return c, nil
}

func (c *Credentials) readWritable(b []byte) error {
	r := bytes.NewReader(b)
	err := readEntries(r, "token", 5, func(f [][]byte) {
		c.SetToken(string(f[0]), yarn.Token{Identifier: f[1], Password: f[2], Kind: string(f[3]), Service: string(f[4])})
	})
	if err != nil {
		return err
	}
	return readEntries(r, "secret", 2, func(f [][]byte) { c.secrets[string(f[0])] = f[1] })
}

// readEntries reads a count, then that many entries of width Texts each.
func readEntries(r *bytes.Reader, what string, width int, add func(fields [][]byte)) error {
	count, err := ReadVInt(r)
	if err != nil {
		return fmt.Errorf("the count of %ss: %w", what, unexpectedEOF(err))
	}
	if count < 0 {
		return fmt.Errorf("the count of %ss is %d", what, count)
	}
	fields := make([][]byte, width)
	for entry := range count {
		for i := range fields {
			fields[i], err = ReadText(r, r.Len())
			if err != nil {
				return fmt.Errorf("%s %d: %w", what, entry+1, unexpectedEOF(err))
			}
		}
		add(fields)
	}
	return nil
}

func (c *Credentials) readProtobuf(b []byte) error {
	message, n := protowire.ConsumeBytes(b)
	if n < 0 {
		return protowire.ParseError(n)
	}
	var p ipcpb.CredentialsProto
	if err := proto.Unmarshal(message, &p); err != nil {
		return err
	}
	for _, entry := range p.Tokens {
		t := entry.GetToken()
		c.SetToken(entry.GetAlias(), yarn.Token{
			Identifier: t.GetIdentifier(), Password: t.GetPassword(), Kind: t.GetKind(), Service: t.GetService(),
		})
	}
	for _, entry := range p.Secrets {
		c.secrets[entry.GetAlias()] = entry.GetSecret()
	}
	return nil
}
