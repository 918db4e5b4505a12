// Package s3 is the file system of s3a:// and s3://. It follows Hadoop's S3AFileSystem, so that both see the same files in
// a bucket, and takes the same fs.s3a.* settings.
//
// A file is an object, whose key is its path without the first slash. A directory exists while any key starts with its path
// and a slash. An empty object with that very key, the directory marker, keeps an empty directory in existence.
//
// minio-go signs and sends the requests. This package repeats them (retry.go), resumes reads (reader.go) and splits uploads
// into parts (upload.go). A bucket whose settings ask for an identity or a protection that is not implemented here is
// refused with storage.ErrNeedsHadoopClient (unsupported.go).
package s3

import (
	"context"
	"errors"
	"fmt"
	"net"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/minio/minio-go/v7/pkg/s3utils"

	"heddle/internal/dfs/storage"
	"heddle/internal/yarn"
)

// cachedBuckets bounds the cache, since users choose the buckets. An evicted bucket's connections close when they are idle.
const cachedBuckets = 64

type dialFunc func(ctx context.Context, network, address string) (net.Conn, error)

// A Client keeps the connections, the credentials and the region of each bucket that it has opened.
type Client struct {
	settings Settings
	buckets  *lru.Cache[string, *bucket]
	dial     dialFunc
}

// New connects to nothing.
func New(settings Settings) *Client {
	buckets, _ := lru.New[string, *bucket](cachedBuckets) // it fails only for a size below 1
	return &Client{settings: settings, buckets: buckets, dial: new(net.Dialer).DialContext}
}

// Open implements storage.Client. S3 knows no Hadoop users: every user has the identity that the bucket's settings give.
func (c *Client) Open(ctx context.Context, u yarn.URL, _ storage.Credentials) (storage.FS, error) {
	if u.UserInfo != "" {
		return nil, errors.New("an S3 URL must not hold keys; put them in fs.s3a.access.key and fs.s3a.secret.key")
	}
	if err := s3utils.CheckValidBucketName(u.Host); err != nil {
		return nil, fmt.Errorf("an S3 URL names no valid bucket (%w); write %s://BUCKET/PATH", err, u.Scheme)
	}
	b, err := c.bucket(u)
	if err != nil {
		return nil, fmt.Errorf("%s://%s: %w", u.Scheme, u.Host, err)
	}
	ctx, cancel := context.WithCancel(ctx)
	return &fileSystem{ctx: ctx, cancel: cancel, bucket: b, root: u.Scheme + "://" + u.Host}, nil
}

func (c *Client) bucket(u yarn.URL) (*bucket, error) {
	if err := c.settings.options(u.Host).checkClass(u.Scheme); err != nil {
		return nil, err
	}
	if b, ok := c.buckets.Get(u.Host); ok {
		return b, nil
	}
	settings, err := c.settings.forBucket(u.Host)
	if err != nil {
		return nil, err
	}
	b, err := newBucket(settings, c.dial)
	if err != nil {
		return nil, err
	}
	c.buckets.Add(u.Host, b)
	return b, nil
}
