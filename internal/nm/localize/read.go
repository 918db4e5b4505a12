package localize

import (
	"context"
	"io"
	"strings"

	"heddle/internal/yarn"
)

// ReadFile returns the start of a file that is not to be cached, read with the rights that a fetch has. A location without a
// scheme is on the default file system.
func (c *Cache) ReadFile(ctx context.Context, owner Owner, location string, maxBytes int64) (content []byte, err error) {
	u := c.settings.Files.Resolve(yarn.URL{Port: -1, Path: location})
	if strings.Contains(location, "://") {
		u, err = c.settings.Files.Locate(location)
	}
	if err != nil {
		return nil, err
	}
	from, err := c.openSource(ctx, u, yarn.VisibilityPrivate, owner)
	if err != nil {
		return nil, err
	}
	defer from.Close()
	file, err := from.Open(from.url.Path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxBytes))
}
