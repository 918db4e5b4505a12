package s3test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"strings"
)

// authenticate admits the requests that are signed with AccessKey and SecretKey, by Signature Version 4, for any region.
func authenticate(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fields := map[string]string{}
		for field := range strings.SplitSeq(strings.TrimPrefix(r.Header.Get("Authorization"), "AWS4-HMAC-SHA256"), ",") {
			name, value, _ := strings.Cut(strings.TrimSpace(field), "=")
			fields[name] = value
		}
		accessKey, scope, _ := strings.Cut(fields["Credential"], "/")
		switch {
		case accessKey == "":
			Refuse(w, r, http.StatusForbidden, "AccessDenied")
		case accessKey != AccessKey:
			Refuse(w, r, http.StatusForbidden, "InvalidAccessKeyId")
		case fields["Signature"] != signature(r, scope, fields["SignedHeaders"]):
			Refuse(w, r, http.StatusForbidden, "SignatureDoesNotMatch")
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func signature(r *http.Request, scope, signedHeaders string) string {
	var headers strings.Builder
	for name := range strings.SplitSeq(signedHeaders, ";") {
		value := strings.Join(r.Header.Values(name), ",")
		if name == "host" {
			value = r.Host
		}
		fmt.Fprintf(&headers, "%s:%s\n", name, strings.Join(strings.Fields(value), " "))
	}
	query := strings.ReplaceAll(r.URL.Query().Encode(), "+", "%20")
	canonical := []string{r.Method, r.URL.EscapedPath(), query, headers.String(), signedHeaders, r.Header.Get("X-Amz-Content-Sha256")}
	signed := fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", r.Header.Get("X-Amz-Date"), scope,
		sha256.Sum256([]byte(strings.Join(canonical, "\n"))))

	key := []byte("AWS4" + SecretKey)
	for _, text := range append(strings.Split(scope, "/"), signed) {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(text))
		key = mac.Sum(nil)
	}
	return hex.EncodeToString(key)
}
