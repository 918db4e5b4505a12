package s3test

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/johannesboyne/gofakes3"
)

// markerBackend lists the marker of a subdirectory as S3 does, as a common prefix. gofakes3 lists it as an object, and so
// shows a subdirectory twice if it has files too.
type markerBackend struct{ gofakes3.Backend }

func (b markerBackend) ListBucket(name string, prefix *gofakes3.Prefix, page gofakes3.ListBucketPage) (*gofakes3.ObjectList, error) {
	list, err := b.Backend.ListBucket(name, prefix, page)
	if err != nil || prefix == nil || prefix.Delimiter == "" {
		return list, err
	}
	list.Contents = slices.DeleteFunc(list.Contents, func(object *gofakes3.Content) bool {
		if object.Key == prefix.Prefix || !strings.HasSuffix(object.Key, prefix.Delimiter) {
			return false
		}
		list.AddPrefix(object.Key)
		if list.NextMarker == object.Key {
			list.NextMarker += string(utf8.MaxRune) // the next page starts after the subdirectory's keys
		}
		return true
	})
	slices.SortFunc(list.CommonPrefixes, func(a, b gofakes3.CommonPrefix) int { return strings.Compare(a.Prefix, b.Prefix) })
	return list, nil
}
