package s3

import (
	"cmp"
	"context"
	"math"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

// connectionSettings are those of the HTTP client. Hadoop: AWSClientConfig.
type connectionSettings struct {
	proxy *url.URL // if nil, the environment's

	establishTimeout time.Duration
	socketTimeout    time.Duration // for each read and write
	requestTimeout   time.Duration // from the end of a request to the start of its response
	idleTime         time.Duration
}

func readConnectionSettings(o *options) connectionSettings {
	bounded := func(option string, def time.Duration) time.Duration { return cmp.Or(o.duration(option, def), def) }
	return connectionSettings{
		proxy:            readProxy(o),
		establishTimeout: bounded("connection.establish.timeout", 30*time.Second),
		socketTimeout:    bounded("connection.timeout", 200*time.Second),
		requestTimeout:   o.duration("connection.request.timeout", time.Minute),
		idleTime:         bounded("connection.idle.time", time.Minute),
	}
}

func readProxy(o *options) *url.URL {
	proxy, port := &url.URL{Scheme: "http"}, 80
	if o.flag("proxy.ssl.enabled", false) {
		proxy.Scheme, port = "https", 443
	}
	given := o.Int(o.key("proxy.port"), -1, -1, math.MaxUint16)
	if given >= 0 {
		port = given
	}
	host := o.text("proxy.host")
	if host == "" {
		if given >= 0 {
			o.Fail(o.key("proxy.port"), "the proxy has no host", "set fs.s3a.proxy.host")
		}
		return nil
	}
	proxy.Host = net.JoinHostPort(host, strconv.Itoa(port))
	if parsed, err := url.Parse(proxy.String()); err != nil || parsed.Hostname() != host {
		o.Fail(o.key("proxy.host"), "its value is not a host", "write the name or address alone, and the port in fs.s3a.proxy.port")
	}
	user, password := o.secret("proxy.username"), o.secret("proxy.password")
	switch {
	case user != "" && password != "":
		proxy.User = url.UserPassword(user, password)
	case user != "":
		o.Fail(o.secretKey("proxy.username"), "the proxy's user has no password", "set fs.s3a.proxy.password")
	case password != "":
		o.Fail(o.secretKey("proxy.password"), "the proxy's password has no user", "set fs.s3a.proxy.username")
	}
	return proxy
}

func (s connectionSettings) transport(dial dialFunc) *http.Transport {
	proxy := http.ProxyFromEnvironment
	if s.proxy != nil {
		proxy = http.ProxyURL(s.proxy)
	}
	return &http.Transport{
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			ctx, cancel := context.WithTimeout(ctx, s.establishTimeout)
			defer cancel()
			conn, err := dial(ctx, network, address)
			if err != nil {
				return nil, err
			}
			return timedConn{conn, s.socketTimeout}, nil
		},
		Proxy: proxy,
		OnProxyConnectResponse: func(_ context.Context, _ *url.URL, _ *http.Request, response *http.Response) error {
			if response.StatusCode == http.StatusProxyAuthRequired {
				return errProxyLogin
			}
			return nil
		},
		TLSHandshakeTimeout:   s.establishTimeout,
		ResponseHeaderTimeout: s.requestTimeout,
		IdleConnTimeout:       s.idleTime,
		MaxIdleConnsPerHost:   16,
		DisableCompression:    true, // an object with Content-Encoding: gzip must arrive as it is stored
	}
}

// A timedConn fails when no byte has moved either way for the timeout. A write extends the deadline of reads too, since
// net/http already waits for the response while it sends a long request.
type timedConn struct {
	net.Conn
	timeout time.Duration
}

func (c timedConn) Read(p []byte) (int, error) {
	if err := c.SetDeadline(time.Now().Add(c.timeout)); err != nil {
		return 0, err
	}
	return c.Conn.Read(p)
}

func (c timedConn) Write(p []byte) (int, error) {
	if err := c.SetDeadline(time.Now().Add(c.timeout)); err != nil {
		return 0, err
	}
	return c.Conn.Write(p)
}

// headerFilter hides the response headers that S3A ignores and minio-go does not. minio-go would take X-Minio-Source-Mtime
// for the modification time, and fail on an Expires that is not a date.
type headerFilter struct{ http.RoundTripper }

func (f headerFilter) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := f.RoundTripper.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	response.Header.Del("X-Minio-Source-Mtime")
	response.Header.Del("Expires")
	return response, nil
}
