package s3

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync/atomic"

	"github.com/minio/minio-go/v7/pkg/credentials"

	"heddle/internal/dfs/storage"
)

const (
	optionProviders = "aws.credentials.provider"

	sdkV1Package = "com.amazonaws.auth."
	sdkV2Package = "software.amazon.awssdk.auth.credentials."

	// The order is that of core-default.xml.
	defaultProviders = s3aPackage + "TemporaryAWSCredentialsProvider," + s3aPackage + "SimpleAWSCredentialsProvider," +
		sdkV2Package + "EnvironmentVariableCredentialsProvider," + s3aPackage + "auth.IAMInstanceCredentialsProvider"
)

// An identity says where a bucket's credentials come from.
type identity struct {
	sources      []source
	providersKey string

	accessKey, secretKey, sessionToken setting
}

// A setting is a secret with the name that it was set under.
type setting struct{ key, value string }

func readIdentity(o *options) identity {
	read := func(option string) setting { return setting{o.secretKey(option), o.secret(option)} }
	id := identity{
		providersKey: o.key(optionProviders),
		accessKey:    read("access.key"),
		secretKey:    read("secret.key"),
		sessionToken: read("session.token"),
	}
	for _, class := range providerClasses(o) {
		id.sources = append(id.sources, sourcesOf(class)...)
	}
	return id
}

func providerClasses(o *options) []string {
	if classes := o.List(o.key(optionProviders), defaultProviders); len(classes) > 0 {
		return classes
	}
	// A blank list has another order than an absent one. Hadoop: CredentialProviderListFactory.STANDARD_AWS_PROVIDERS.
	return []string{
		sdkV2Package + "EnvironmentVariableCredentialsProvider",
		s3aPackage + "auth.IAMInstanceCredentialsProvider",
		s3aPackage + "SimpleAWSCredentialsProvider",
	}
}

// sourcesOf returns what stands for a Java credentials provider, or nil for a class that is not implemented.
func sourcesOf(class string) []source {
	switch class {
	case s3aPackage + "TemporaryAWSCredentialsProvider":
		return []source{fromSessionSettings}
	case s3aPackage + "SimpleAWSCredentialsProvider":
		return []source{fromSettings}
	case s3aPackage + "AnonymousAWSCredentialsProvider", sdkV2Package + "AnonymousCredentialsProvider",
		sdkV1Package + "AnonymousAWSCredentials":
		return []source{anonymous}
	case sdkV2Package + "EnvironmentVariableCredentialsProvider", sdkV1Package + "EnvironmentVariableCredentialsProvider":
		return []source{fromEnvironment}
	case sdkV2Package + "ProfileCredentialsProvider", sdkV1Package + "profile.ProfileCredentialsProvider":
		return []source{fromProfile}
	case sdkV2Package + "WebIdentityTokenFileCredentialsProvider", sdkV1Package + "WebIdentityTokenCredentialsProvider":
		return []source{fromWebIdentity}
	case sdkV2Package + "ContainerCredentialsProvider":
		return []source{fromContainer}
	case sdkV2Package + "InstanceProfileCredentialsProvider":
		return []source{fromInstance}
	case s3aPackage + "auth.IAMInstanceCredentialsProvider", sdkV1Package + "InstanceProfileCredentialsProvider",
		sdkV1Package + "EC2ContainerCredentialsProviderWrapper":
		return []source{fromContainerOrInstance}
	case sdkV2Package + "DefaultCredentialsProvider", sdkV1Package + "DefaultAWSCredentialsProviderChain":
		return []source{fromEnvironment, fromWebIdentity, fromProfile, fromContainerOrInstance}
	}
	return nil
}

// A credentialChain takes its credentials from the first source that has any, and keeps to that source, so that the
// identity never changes. Hadoop: AWSCredentialProviderList.
type credentialChain struct {
	identity
	connection connectionSettings
	dial       dialFunc

	chosen atomic.Pointer[provider]
}

// A credentialsError is a failure to get credentials, as opposed to a failure to reach the bucket.
type credentialsError struct{ error }

// RetrieveWithCredContext implements credentials.Provider.
func (c *credentialChain) RetrieveWithCredContext(cc *credentials.CredContext) (credentials.Value, error) {
	if p := c.chosen.Load(); p != nil {
		value, err := p.RetrieveWithCredContext(cc)
		if err != nil {
			return value, credentialsError{fmt.Errorf("renewing the credentials from %s: %w", p.origin, err)}
		}
		return value, nil
	}
	var reasons []string
	for _, source := range c.sources {
		p, err := source(c)
		if errors.Is(err, storage.ErrNeedsHadoopClient) {
			return credentials.Value{}, permanentError{err}
		}
		if err != nil {
			reasons = append(reasons, err.Error())
			continue
		}
		value, err := p.RetrieveWithCredContext(cc)
		if err == nil {
			c.chosen.Store(p)
			return value, nil
		}
		reasons = append(reasons, fmt.Sprintf("%s: %v", p.origin, err))
	}
	text := fmt.Sprintf("no credentials: %s; set %s and %s, or choose a source in %s",
		strings.Join(reasons, "; "), c.accessKey.key, c.secretKey.key, c.providersKey)
	return credentials.Value{}, permanentError{&refusal{kind: fs.ErrPermission, text: text}}
}

// Retrieve implements credentials.Provider.
func (c *credentialChain) Retrieve() (credentials.Value, error) {
	return c.RetrieveWithCredContext(nil)
}

// IsExpired implements credentials.Provider.
func (c *credentialChain) IsExpired() bool {
	p := c.chosen.Load()
	return p == nil || p.IsExpired()
}

// origin says where the credentials in use come from.
func (c *credentialChain) origin() string {
	if p := c.chosen.Load(); p != nil {
		return p.origin
	}
	return c.providersKey
}
