package s3

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

// A bucket is the client of one bucket, which all its users share.
type bucket struct {
	bucketSettings
	transport   http.RoundTripper
	chain       *credentialChain
	credentials *credentials.Credentials
	client      atomic.Pointer[regionalClient]
}

// A regionalClient signs its requests for one region.
type regionalClient struct {
	*minio.Core
	region string
}

func newBucket(settings bucketSettings, dial dialFunc) (*bucket, error) {
	b := &bucket{
		bucketSettings: settings,
		transport:      headerFilter{settings.connection.transport(dial)},
		chain:          &credentialChain{identity: settings.identity, connection: settings.connection, dial: dial},
	}
	b.credentials = credentials.New(b.chain)
	if err := b.useRegion(settings.endpoint.region); err != nil {
		return nil, fmt.Errorf("%s: %w", settings.endpoint.key, err)
	}
	return b, nil
}

func (b *bucket) useRegion(region string) error {
	lookup := minio.BucketLookupDNS
	if b.endpoint.pathStyle {
		lookup = minio.BucketLookupPath
	}
	core, err := minio.NewCore(b.endpoint.url.Host, &minio.Options{
		Creds:        b.credentials,
		Secure:       b.endpoint.url.Scheme == "https",
		Transport:    b.transport,
		Region:       region,
		BucketLookup: lookup,
		MaxRetries:   1, // it counts attempts, and its pauses cannot be set
	})
	if err != nil {
		return err
	}
	// minio-go prefers AWS's dual-stack hosts, which a firewall that admits S3A may not know.
	core.SetS3EnableDualstack(strings.Contains(b.endpoint.url.Host, ".dualstack."))
	b.client.Store(&regionalClient{core, region})
	return nil
}

// otherRegion returns the bucket's region if err says that it is not the one that the request was signed for.
func otherRegion(err error, signed string) string {
	response, _ := errors.AsType[minio.ErrorResponse](err)
	switch response.StatusCode {
	case http.StatusMovedPermanently, http.StatusTemporaryRedirect, http.StatusBadRequest:
		if response.Region != signed {
			return response.Region
		}
	}
	return ""
}
