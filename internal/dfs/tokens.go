package dfs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"heddle/internal/dfs/hdfs"
	"heddle/internal/dfs/storage"
	"heddle/internal/dfs/viewfs"
	"heddle/internal/yarn"
)

// A tokenManager renews and cancels delegation tokens. Hadoop: TokenRenewer.
type tokenManager interface {
	RenewToken(ctx context.Context, credentials storage.Credentials, token yarn.Token) (time.Time, error)
	CancelToken(ctx context.Context, credentials storage.Credentials, token yarn.Token) error
}

// GetTokens gets, with the credentials' Login, the delegation tokens that the file systems of some URLs need. A mount table needs
// those of all its mounts. It leaves out the tokens that the credentials have already. Without Kerberos there are none.
// Hadoop: TokenCache.obtainTokensForNamenodes.
func (p *Pool) GetTokens(ctx context.Context, credentials storage.Credentials, renewer string, urls ...yarn.URL) ([]yarn.Token, error) {
	if !p.settings.kerberos {
		return nil, nil
	}
	roots, err := p.settings.fileSystemsOf(urls)
	if err != nil {
		return nil, err
	}
	held := len(credentials.Tokens)
	for _, root := range roots {
		tokens, err := p.getTokens(ctx, credentials, renewer, root)
		if err != nil {
			return nil, fmt.Errorf("cannot get a delegation token for %s: %w", Describe(root), err)
		}
		credentials.Tokens = slices.Concat(credentials.Tokens, tokens)
	}
	return credentials.Tokens[held:], nil
}

// TokenService names a token of the server at host:port, as hadoop.security.token.service.use_ip says.
func (s Settings) TokenService(ctx context.Context, address string) string {
	return s.hdfs.TokenService(ctx, address)
}

// fileSystemsOf returns each root once. A mount table stands for its mounts, unless only Hadoop's client can follow it.
func (s Settings) fileSystemsOf(urls []yarn.URL) (roots []yarn.URL, err error) {
	for _, u := range urls {
		u = s.Resolve(u)
		mounts, err := s.viewfs.Mounts(u)
		if errors.Is(err, storage.ErrNeedsHadoopClient) {
			mounts = []yarn.URL{u}
		} else if err != nil {
			return nil, err
		}
		for _, root := range mounts {
			root.Path = "/"
			if !slices.Contains(roots, root) {
				roots = append(roots, root)
			}
		}
	}
	return roots, nil
}

func (p *Pool) getTokens(ctx context.Context, credentials storage.Credentials, renewer string, root yarn.URL) ([]yarn.Token, error) {
	client := p.clients[root.Scheme]
	switch {
	case client == nil, root.Scheme == viewfs.Scheme:
		return p.getByHadoop(ctx, credentials, renewer, root)
	case root.Scheme == "hdfs":
		return p.getHDFSTokens(ctx, credentials, renewer, root)
	}
	// The other native clients have no tokens. A bucket that is set to have some is one that needs Hadoop's client.
	files, err := client.Open(ctx, root, credentials)
	if errors.Is(err, storage.ErrNeedsHadoopClient) {
		return p.getByHadoop(ctx, credentials, renewer, root)
	}
	if err == nil {
		files.Close()
	}
	return nil, nil
}

func (p *Pool) getHDFSTokens(ctx context.Context, credentials storage.Credentials, renewer string, root yarn.URL) ([]yarn.Token, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if _, err := p.hdfs.Open(ctx, root, credentials); err != nil { // it keeps one connection for both calls
		return nil, err
	}
	token, err := p.hdfs.GetToken(ctx, root, credentials, renewer)
	if err != nil || token.IsZero() {
		return nil, err
	}
	tokens := []yarn.Token{token}
	usesKMS, err := p.hdfs.UsesKMS(ctx, root, credentials)
	if err != nil || !usesKMS {
		return tokens, err
	}
	credentials.Tokens = slices.Concat(credentials.Tokens, tokens)
	more, err := p.getByHadoop(ctx, credentials, renewer, root)
	return append(tokens, more...), err
}

// getByHadoop gets none for a file system that this machine cannot use at all, or without a Login. Whoever needs that file
// system later is told so.
func (p *Pool) getByHadoop(ctx context.Context, credentials storage.Credentials, renewer string, root yarn.URL) ([]yarn.Token, error) {
	if !credentials.HasLogin() {
		return nil, nil
	}
	tokens, err := p.hadoop.GetTokens(ctx, root, credentials, renewer)
	if errors.Is(err, errors.ErrUnsupported) {
		return nil, nil
	}
	return tokens, err
}

// RenewToken returns the new expiry of a token whose renewer is the credentials' Login. The error matches storage.ErrNotRenewable
// for a token to be left alone, and fs.ErrPermission for one that has ended or has another renewer.
func (p *Pool) RenewToken(ctx context.Context, credentials storage.Credentials, token yarn.Token) (time.Time, error) {
	manager, err := p.managerOf(token)
	if err != nil {
		return time.Time{}, err
	}
	return manager.RenewToken(ctx, credentials, token)
}

// CancelToken ends a token. Its errors are as those of RenewToken.
func (p *Pool) CancelToken(ctx context.Context, credentials storage.Credentials, token yarn.Token) error {
	manager, err := p.managerOf(token)
	if err != nil {
		return err
	}
	return manager.CancelToken(ctx, credentials, token)
}

func (p *Pool) managerOf(token yarn.Token) (tokenManager, error) {
	if delegation, ok := storage.ParseDelegation(token); ok && delegation.Renewer == "" {
		return nil, fmt.Errorf("%w, since it names no renewer", storage.ErrNotRenewable)
	}
	if token.Service == "" { // such as the tokens that an application makes for itself, which are not worth a JVM
		return nil, fmt.Errorf("%w, since it names no service", storage.ErrNotRenewable)
	}
	if token.Kind == hdfs.TokenKind {
		return p.hdfs, nil
	}
	return p.hadoop, nil
}
