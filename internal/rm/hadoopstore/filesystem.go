package hadoopstore

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"log/slog"
	"os/user"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"heddle/internal/auth/kerberos"
	"heddle/internal/dfs"
	"heddle/internal/dfs/storage"
	"heddle/internal/paths"
	"heddle/internal/yarn"
)

// A fileSystemStore has a file for each record, and a folder for each application. A record is written as NAME.tmp and
// renamed. An update is renamed to NAME.new, and then takes the place of NAME. Hadoop: FileSystemRMStateStore.
type fileSystemStore struct {
	root  yarn.URL
	files dfs.Settings
	login *kerberos.Login
}

func (s fileSystemStore) String() string { return dfs.Describe(s.root) }

func (s fileSystemStore) contains(dir, _ string) bool {
	return s.root.Scheme == "file" && dir != "" && paths.Within(realPath(dir), realPath(s.root.Path))
}

// realPath follows the links in as much of a path as exists.
func realPath(name string) string {
	name, _ = filepath.Abs(name)
	if resolved, err := filepath.EvalSymlinks(name); err == nil {
		return resolved
	}
	if parent := filepath.Dir(name); parent != name {
		return filepath.Join(realPath(parent), filepath.Base(name))
	}
	return name
}

func (s fileSystemStore) open(ctx context.Context, _ *slog.Logger) (source, error) {
	credentials := storage.Credentials{Login: s.login}
	if self, err := user.Current(); err == nil {
		credentials.User = self.Username
	}
	files, err := dfs.NewPool(s.files).Open(ctx, s.root, credentials)
	return fileSystemSource{ctx, files, s.root.Path}, err
}

type fileSystemSource struct {
	ctx   context.Context
	files storage.FS
	root  string
}

func (s fileSystemSource) close()             { s.files.Close() }
func (fileSystemSource) inUse() (bool, error) { return false, nil }

func (s fileSystemSource) stamp() ([]byte, error) {
	if _, err := s.files.Stat(s.root); errors.Is(err, fs.ErrNotExist) {
		return nil, ErrAbsent
	} else if err != nil {
		return nil, err
	}
	stamp, _ := s.readFile(path.Join(s.root, epochName)) // records says what is wrong with it
	return stamp, nil
}

func (s fileSystemSource) records() ([]record, error) {
	var all []record
	for _, folder := range []string{"", amrmKeysName, "RMDTSecretManagerRoot"} {
		records, err := s.readFolder(path.Join(s.root, folder))
		if err != nil {
			return nil, err
		}
		all = append(all, records...)
	}
	appRoot := path.Join(s.root, "RMAppRoot")
	apps, err := s.list(appRoot)
	if err != nil {
		return nil, err
	}
	found := make([][]record, len(apps))
	var readers errgroup.Group
	readers.SetLimit(maxInFlight)
	for i, app := range apps {
		readers.Go(func() (err error) {
			if !strings.HasPrefix(app.Name(), appPrefix) || s.ctx.Err() != nil {
				return s.ctx.Err()
			}
			folder := path.Join(appRoot, app.Name())
			found[i], err = s.readFolder(folder)
			if err != nil {
				found[i] = []record{{name: app.Name(), place: folder, err: withoutPath(err)}}
			}
			return s.ctx.Err()
		})
	}
	if err := readers.Wait(); err != nil {
		return nil, err
	}
	return append(all, slices.Concat(found...)...), nil
}

func (s fileSystemSource) list(folder string) ([]fs.FileInfo, error) {
	entries, err := s.files.ReadDir(folder)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return entries, err
}

func (s fileSystemSource) readFolder(folder string) (records []record, err error) {
	entries, err := s.list(folder)
	isFile := map[string]bool{}
	for _, entry := range entries {
		isFile[entry.Name()] = !entry.IsDir()
	}
	for _, entry := range entries {
		file := entry.Name()
		if !isFile[file] || strings.HasPrefix(file, ".") || strings.HasSuffix(file, ".tmp") || isFile[file+".new"] {
			continue
		}
		r := record{name: strings.TrimSuffix(file, ".new"), place: path.Join(folder, file)}
		r.data, r.err = s.readFile(r.place)
		if checksums := "." + file + ".crc"; r.err == nil && isFile[checksums] {
			r.err = s.verify(r.data, path.Join(folder, checksums))
		}
		if !errors.Is(r.err, fs.ErrNotExist) { // as when a dry run reads beside a ResourceManager
			records = append(records, renamed(r))
		}
	}
	return records, err
}

// renamed gives two records the names that they have in the other stores. The last token's number is only in a file's name.
func renamed(r record) record {
	if r.name == "AMRMTokenSecretManagerNode" {
		r.name = amrmKeysName
	}
	if digits, found := strings.CutPrefix(r.name, "RMDTSequenceNumber_"); found {
		number, _ := strconv.ParseUint(digits, 10, 31)
		return record{name: sequenceName, place: r.place, data: binary.BigEndian.AppendUint32(nil, uint32(number))}
	}
	return r
}

func (s fileSystemSource) readFile(name string) ([]byte, error) {
	file, err := s.files.Open(name)
	if err != nil {
		return nil, withoutPath(err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxRecord+1))
	if len(data) > maxRecord {
		return nil, fmt.Errorf("it is longer than %d bytes", maxRecord)
	}
	return data, withoutPath(err)
}

func withoutPath(err error) error {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return failed.Err
	}
	return err
}

// verify checks a local file against the checksums that Hadoop keeps beside it: a magic word, the size of a chunk, and
// each chunk's CRC-32. Hadoop: ChecksumFileSystem.
func (s fileSystemSource) verify(data []byte, checksumFile string) error {
	stored, _ := s.readFile(checksumFile)
	stored, hasMagic := bytes.CutPrefix(stored, []byte("crc\x00"))
	if !hasMagic || len(stored) < 4 || int32(binary.BigEndian.Uint32(stored)) < 1 { // Hadoop too then goes without
		return nil
	}
	var sums []byte
	for chunk := range slices.Chunk(data, int(binary.BigEndian.Uint32(stored))) {
		sums = binary.BigEndian.AppendUint32(sums, crc32.ChecksumIEEE(chunk))
	}
	if !bytes.Equal(sums, stored[4:]) {
		return errors.New("it does not match its checksums in " + path.Base(checksumFile))
	}
	return nil
}
