package localize

import (
	"bufio"
	"cmp"
	"encoding/gob"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"heddle/internal/nm/dirs"
)

// A manifest is stored on its tree's disk, where only the node's user can reach it. Its file holds a header and then the manifest, as
// gobs. Only time is lost with it, so one that cannot be read is ignored.

// manifestVersion must change with that format, and with the tree that any archive unpacks to.
const manifestVersion = 1

type manifestHeader struct {
	Version int
	Boot    string // trees are not synced to the disk, so none is trusted after the machine has gone down
	Origin  origin
	Dir     string // the entry's
	Name    string // the tree's, in Dir
	Size    int64
}

func manifestPath(root, dir string) string {
	return filepath.Join(dirs.Manifests(root), filepath.Base(dir))
}

func saveManifest(path string, header manifestHeader, m *manifest) (err error) {
	header.Version = manifestVersion
	header.Boot, err = bootID()
	if err := cmp.Or(err, os.MkdirAll(filepath.Dir(path), 0o700)); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	out := gob.NewEncoder(file)
	return cmp.Or(out.Encode(header), out.Encode(m), file.Close())
}

// loadManifest reads only the header if m is nil.
func loadManifest(path string, m *manifest) (header manifestHeader, err error) {
	file, err := os.Open(path)
	if err != nil {
		return header, err
	}
	defer file.Close()
	in := gob.NewDecoder(bufio.NewReader(file))
	boot, err := bootID()
	if err := cmp.Or(err, in.Decode(&header)); err != nil {
		return header, err
	}
	if header.Version != manifestVersion || header.Boot != boot {
		return header, errors.New("its manifest is of another version, or from before the machine's last start")
	}
	if m != nil {
		err = in.Decode(m)
	}
	return header, err
}

func removeManifest(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
