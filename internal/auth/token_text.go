package auth

import (
	"bytes"
	"encoding/base64"
	"strings"

	"heddle/internal/yarn"
)

// TokenText gives a token in the form that HTTP carries. It holds the password. Hadoop: Token.encodeToUrlString.
func TokenText(token yarn.Token) string {
	return base64.RawURLEncoding.EncodeToString(appendToken(nil, token))
}

// appendToken appends a token as a Writable. Hadoop: Token.write.
func appendToken(b []byte, token yarn.Token) []byte {
	b = AppendText(AppendText(b, token.Identifier), token.Password)
	return AppendText(AppendText(b, token.Kind), token.Service)
}

// ParseTokenText reads what TokenText wrote. Its error never quotes the text.
func ParseTokenText(text string) (yarn.Token, error) {
	b, err := DecodeBase64(text)
	if err != nil {
		return yarn.Token{}, yarn.ErrInvalidToken.Errorf("the token is not in base64; give it exactly as it was received")
	}
	r := bytes.NewReader(b)
	var parts [4][]byte
	for i := range parts {
		parts[i], err = ReadText(r, r.Len())
		if err != nil {
			return yarn.Token{}, yarn.ErrInvalidToken.Errorf("the token is cut short, or is not a token; give it exactly as it was received")
		}
	}
	return yarn.Token{Identifier: parts[0], Password: parts[1], Kind: string(parts[2]), Service: string(parts[3])}, nil
}

// DecodeBase64 takes either alphabet, with or without padding, as Hadoop's web services do.
func DecodeBase64(text string) ([]byte, error) {
	urlSafe := strings.NewReplacer("+", "-", "/", "_", "=", "").Replace(strings.TrimSpace(text))
	return base64.RawURLEncoding.DecodeString(urlSafe)
}
