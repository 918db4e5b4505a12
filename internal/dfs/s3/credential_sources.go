package s3

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/minio/minio-go/v7/pkg/credentials"
	"gopkg.in/ini.v1"
)

const (
	envWebIdentity   = "AWS_WEB_IDENTITY_TOKEN_FILE"
	envContainerPath = "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"
	envContainerURL  = "AWS_CONTAINER_CREDENTIALS_FULL_URI"

	metadataTimeout = 5 * time.Second
)

// A source returns its provider, or the reason why it has no credentials. It connects to nothing.
type source func(*credentialChain) (*provider, error)

// A provider gives and renews credentials.
type provider struct {
	credentials.Provider
	origin string // where they come from, for errors
}

func static(origin, accessKey, secretKey, sessionToken string) (*provider, error) {
	if accessKey == "" || secretKey == "" {
		return nil, fmt.Errorf("%s are not both set", origin)
	}
	value := credentials.Value{
		AccessKeyID:     accessKey,
		SecretAccessKey: secretKey,
		SessionToken:    sessionToken,
		SignerType:      credentials.SignatureV4,
	}
	return &provider{&credentials.Static{Value: value}, origin}, nil
}

func fromSettings(c *credentialChain) (*provider, error) {
	return static(c.accessKey.key+" and "+c.secretKey.key, c.accessKey.value, c.secretKey.value, "")
}

func fromSessionSettings(c *credentialChain) (*provider, error) {
	if c.sessionToken.value == "" {
		return nil, fmt.Errorf("%s is not set", c.sessionToken.key)
	}
	origin := fmt.Sprintf("%s and %s with %s", c.accessKey.key, c.secretKey.key, c.sessionToken.key)
	return static(origin, c.accessKey.value, c.secretKey.value, c.sessionToken.value)
}

func anonymous(c *credentialChain) (*provider, error) {
	value := credentials.Value{SignerType: credentials.SignatureAnonymous}
	return &provider{&credentials.Static{Value: value}, "the anonymous access that " + c.providersKey + " asks for"}, nil
}

func env(name string) string { return strings.TrimSpace(os.Getenv(name)) }

func fromEnvironment(*credentialChain) (*provider, error) {
	const origin = "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
	return static(origin, env("AWS_ACCESS_KEY_ID"), env("AWS_SECRET_ACCESS_KEY"), env("AWS_SESSION_TOKEN"))
}

// fromProfile reads the files itself, since minio-go would ignore a profile's role_arn and so act as another identity.
func fromProfile(*credentialChain) (*provider, error) {
	name := cmp.Or(env("AWS_PROFILE"), "default")
	home, _ := os.UserHomeDir() // without one, only the variables can name the files
	values := map[string]string{}
	for _, file := range []struct {
		variable, base string
		sections       []string
	}{
		{"AWS_CONFIG_FILE", "config", []string{"profile " + name, name}},
		{"AWS_SHARED_CREDENTIALS_FILE", "credentials", []string{name}},
	} {
		path := cmp.Or(env(file.variable), filepath.Join("/", home, ".aws", file.base))
		content, err := ini.LoadSources(ini.LoadOptions{Loose: true, AllowNestedValues: true, SpaceBeforeInlineComment: true}, path)
		if err != nil { // its text would quote the line, which can be a secret
			return nil, fmt.Errorf("%s is unreadable or not in the INI format", path)
		}
		for _, section := range file.sections {
			for _, key := range content.Section(section).Keys() {
				values[key.Name()] = key.Value()
			}
		}
	}
	for _, key := range []string{"role_arn", "credential_process", "sso_session", "sso_start_url"} {
		if values[key] != "" {
			return nil, needsHadoopClient(fmt.Sprintf("the AWS profile %q", name), key)
		}
	}
	origin := fmt.Sprintf("aws_access_key_id and aws_secret_access_key of the AWS profile %q", name)
	return static(origin, values["aws_access_key_id"], values["aws_secret_access_key"], values["aws_session_token"])
}

// minio-go has one provider for the next three sources. It takes the first that the environment sets up, in this order, so
// it cannot be made to use a later one while the variables of an earlier one are set.

func fromWebIdentity(c *credentialChain) (*provider, error) {
	if env(envWebIdentity) == "" || env("AWS_ROLE_ARN") == "" {
		return nil, errors.New(envWebIdentity + " and AWS_ROLE_ARN are not both set")
	}
	client := &http.Client{Transport: c.connection.transport(c.dial), Timeout: time.Minute}
	return &provider{&credentials.IAM{Client: client, Endpoint: env("AWS_ENDPOINT_URL_STS")}, "the role in AWS_ROLE_ARN"}, nil
}

func inContainer() bool { return env(envContainerPath) != "" || env(envContainerURL) != "" }

func fromContainer(c *credentialChain) (*provider, error) {
	switch {
	case !inContainer():
		return nil, errors.New("neither " + envContainerPath + " nor " + envContainerURL + " is set")
	case os.Getenv(envWebIdentity) != "":
		return nil, needsHadoopClient(c.providersKey, "the container's role although "+envWebIdentity+" is set")
	}
	return &provider{&credentials.IAM{Client: c.metadataClient()}, "the container's role"}, nil
}

func fromInstance(c *credentialChain) (*provider, error) {
	switch {
	case strings.EqualFold(env("AWS_EC2_METADATA_DISABLED"), "true"):
		return nil, errors.New("AWS_EC2_METADATA_DISABLED rules out the instance's role")
	case os.Getenv(envWebIdentity) != "", inContainer():
		return nil, needsHadoopClient(c.providersKey, "the instance's role although the environment names another")
	}
	endpoint := strings.TrimSuffix(env("AWS_EC2_METADATA_SERVICE_ENDPOINT"), "/")
	return &provider{&credentials.IAM{Client: c.metadataClient(), Endpoint: endpoint}, "the instance's role"}, nil
}

func fromContainerOrInstance(c *credentialChain) (*provider, error) {
	if inContainer() {
		return fromContainer(c)
	}
	return fromInstance(c)
}

// metadataClient uses no proxy, which would answer with its own machine's credentials.
func (c *credentialChain) metadataClient() *http.Client {
	return &http.Client{Transport: &http.Transport{DialContext: c.dial, DisableKeepAlives: true}, Timeout: metadataTimeout}
}
