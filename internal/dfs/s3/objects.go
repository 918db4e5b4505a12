package s3

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/http"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/encrypt"

	"heddle/internal/conf"
)

// objectSettings say how new objects are stored. Hadoop: RequestFactoryImpl.
type objectSettings struct {
	encryption      encrypt.ServerSide // or nil
	customerKey     encrypt.ServerSide // for SSE-C, whose key goes with every request about an object; or nil
	acl             string
	storageClass    string
	contentEncoding string
}

func readObjectSettings(o *options) objectSettings {
	s := objectSettings{
		encryption:      readEncryption(o),
		acl:             readACL(o),
		storageClass:    strings.ToUpper(o.text("create.storage.class")),
		contentEncoding: o.text("object.content.encoding"),
	}
	if s.encryption != nil && s.encryption.Type() == encrypt.SSEC {
		s.customerKey = s.encryption
	}
	return s
}

func (s objectSettings) fileOptions() minio.PutObjectOptions {
	put := s.putOptions("application/octet-stream")
	put.StorageClass = s.storageClass
	put.ContentEncoding = s.contentEncoding
	return put
}

func (s objectSettings) markerOptions() minio.PutObjectOptions {
	return s.putOptions("application/x-directory")
}

func (s objectSettings) putOptions(contentType string) minio.PutObjectOptions {
	// DisableContentSha256 turns off the signing of chunks, which some stores lack. The whole body's hash is signed instead.
	put := minio.PutObjectOptions{ContentType: contentType, ServerSideEncryption: s.encryption, DisableContentSha256: true}
	if s.acl != "" {
		put.UserMetadata = map[string]string{"x-amz-acl": s.acl} // minio-go sends this one as it is
	}
	return put
}

// readACL turns a name such as PublicRead into the header's value, public-read. Hadoop: AWSCannedACL.
func readACL(o *options) string {
	name := o.choice(o.key("acl.default"), "", "Private", "PublicRead", "PublicReadWrite", "AuthenticatedRead", "AwsExecRead",
		"BucketOwnerRead", "BucketOwnerFullControl", "LogDeliveryWrite")
	var header strings.Builder
	for i, c := range name {
		if i > 0 && 'A' <= c && c <= 'Z' {
			header.WriteByte('-')
		}
		header.WriteRune(c)
	}
	return strings.ToLower(header.String())
}

func encryptionAlgorithmKey(o *options) string {
	return o.secretKey("encryption.algorithm", "server-side-encryption-algorithm")
}

func encryptionKeySetting(o *options) string {
	return o.secretKey("encryption.key", "server-side-encryption.key")
}

// readEncryption returns nil if the bucket's own default applies. Hadoop: S3AUtils.buildEncryptionSecrets.
func readEncryption(o *options) encrypt.ServerSide {
	algorithm := encryptionAlgorithmKey(o)
	keySetting := encryptionKeySetting(o)
	key := o.String(keySetting, "")
	switch o.choice(algorithm, "", "AES256", "SSE-KMS", "DSSE-KMS", "SSE-C", "CSE-KMS", "CSE-CUSTOM") {
	case "AES256":
		if key != "" {
			o.Fail(keySetting, "AES256 takes no key", "remove it, or choose SSE-KMS or SSE-C in "+algorithm)
		}
		return encrypt.NewSSE()
	case "SSE-KMS":
		return readKMS(o, "aws:kms", key)
	case "DSSE-KMS":
		return readKMS(o, "aws:kms:dsse", key)
	case "SSE-C":
		raw, decodeErr := base64.StdEncoding.DecodeString(key)
		sse, err := encrypt.NewSSEC(raw)
		if decodeErr != nil || err != nil {
			o.Fail(keySetting, "SSE-C has no valid key", "give 32 bytes in Base64")
		}
		return sse
	}
	return nil
}

// kmsHeaders stand in for encrypt.NewSSEKMS, which lacks dual-layer encryption.
type kmsHeaders http.Header

func (kmsHeaders) Type() encrypt.Type      { return encrypt.KMS }
func (k kmsHeaders) Marshal(h http.Header) { maps.Copy(h, k) }

func readKMS(o *options, algorithm, keyID string) kmsHeaders {
	headers := http.Header{}
	headers.Set(encrypt.SseGenericHeader, algorithm)
	if keyID != "" {
		headers.Set(encrypt.SseKmsKeyID, keyID)
	}
	context := map[string]string{}
	for _, pair := range conf.SplitList(o.secret("encryption.context")) {
		name, value, ok := strings.Cut(pair, "=")
		if !ok {
			o.Fail(o.secretKey("encryption.context"), "an item has no value", "write NAME=VALUE,NAME=VALUE")
		}
		context[strings.TrimSpace(name)] = strings.TrimSpace(value)
	}
	if len(context) > 0 {
		text, _ := json.Marshal(context) // a map of strings cannot fail
		headers.Set(encrypt.SseEncryptionContext, base64.StdEncoding.EncodeToString(text))
	}
	return kmsHeaders(headers)
}
