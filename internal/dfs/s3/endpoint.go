package s3

import (
	"cmp"
	"net"
	"net/url"
	"regexp"
	"strings"

	"github.com/minio/minio-go/v7/pkg/s3utils"
)

const (
	optionEndpoint  = "endpoint"
	optionRegion    = "endpoint.region"
	optionPathStyle = "path.style.access"

	centralEndpoint = "s3.amazonaws.com"
	defaultRegion   = "us-east-2"
)

// An endpoint is the server of a bucket. Hadoop: DefaultS3ClientFactory.configureEndpointAndRegion.
type endpoint struct {
	url         url.URL
	region      string // the first to try
	crossRegion bool   // go on in the region that the server names
	pathStyle   bool   // the bucket's name goes in the path, not in the host name

	key, regionKey, pathStyleKey string // the settings to name in an error
}

func readEndpoint(o *options) endpoint {
	e := endpoint{
		crossRegion:  o.flag("cross.region.access.enabled", true),
		key:          o.key(optionEndpoint),
		regionKey:    o.key(optionRegion),
		pathStyleKey: o.key(optionPathStyle),
	}
	text := cmp.Or(o.text(optionEndpoint), centralEndpoint)
	scheme := "http://"
	if o.flag("connection.ssl.enabled", true) {
		scheme = "https://"
	}
	if !strings.Contains(text, "://") {
		text = scheme + text
	}
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.User != nil || u.RawQuery != "" {
		o.Fail(e.key, "its value is not an endpoint", "write HOST[:PORT] or https://HOST[:PORT], with no password")
		return e
	}
	e.url = *u
	e.region = cmp.Or(o.text(optionRegion), s3utils.GetRegionFromURL(*u), regionInHost(u.Hostname()), defaultRegion)
	e.pathStyle = o.flag(optionPathStyle, false) || !fitsInHost(o.bucket, u)
	return e
}

// regionInHost finds the region in another vendor's s3.REGION.DOMAIN. AWS SDK: AwsHostNameUtils.parseSigningRegion.
func regionInHost(host string) string {
	match := regexp.MustCompile(`^(?:.+\.)?s3[.-]([a-z0-9-]+)\.`).FindStringSubmatch(host)
	if match == nil || strings.HasSuffix(host, ".amazonaws.com") {
		return ""
	}
	return match[1]
}

// fitsInHost reports whether BUCKET.HOST is a valid host name, which a wildcard certificate would cover.
func fitsInHost(bucket string, u *url.URL) bool {
	switch {
	case net.ParseIP(u.Hostname()) != nil, strings.Contains(bucket, ".") && u.Scheme == "https":
		return false
	default:
		return s3utils.CheckValidBucketNameStrict(bucket) == nil
	}
}
