package logs

import (
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"syscall"

	"heddle/internal/nm/dirs"
)

// checksumBytes is how much of a file's end is compared, to tell it from a truncated one or a new one with the same inode.
const checksumBytes = 1024

var errReplaced = errors.New("it has been truncated or overwritten")

func inodeOf(info fs.FileInfo) uint64 { return statOf(info).Ino }

func statOf(info fs.FileInfo) *syscall.Stat_t {
	stat, _ := info.Sys().(*syscall.Stat_t) // every file of package os has one
	return stat
}

// open opens the file for reading, also if it has been renamed since the last scan. It fails with errReplaced if the bytes
// before Size are not the ones that were scanned.
func (f *file) open() (*os.File, fs.FileInfo, error) {
	opened, info, err := f.openByName()
	const maxRenames = 3
	for range maxRenames {
		if !errors.Is(err, fs.ErrNotExist) {
			break
		}
		listing, _ := listFiles(f.Dir) // if the file is not listed, the first error stands
		if renamed := listing[f.key()]; renamed != nil {
			f.Name = renamed.Name()
			opened, info, err = f.openByName()
		}
	}
	if err != nil {
		return nil, nil, err
	}
	sum, err := checksum(opened, f.Size)
	if err == nil && sum != f.Checksum {
		err = errReplaced
	}
	if err != nil {
		_ = opened.Close()
		return nil, nil, err
	}
	return opened, info, nil
}

func (f *file) openByName() (*os.File, fs.FileInfo, error) {
	opened, info, err := dirs.OpenInside(f.Dir, f.Name)
	if err == nil && inodeOf(info) != f.Inode {
		_ = opened.Close()
		return nil, nil, fs.ErrNotExist
	}
	return opened, info, err
}

func checksum(from io.ReaderAt, size int64) (uint32, error) {
	end := make([]byte, min(size, checksumBytes))
	if _, err := from.ReadAt(end, size-int64(len(end))); errors.Is(err, io.EOF) {
		return 0, errReplaced
	} else if err != nil {
		return 0, err
	}
	return crc32.ChecksumIEEE(end), nil
}

// measure moves Size to the file's present end. After an error it is as before.
func (f *file) measure() error {
	opened, info, err := f.open()
	if err != nil {
		return err
	}
	defer opened.Close()
	if info.Size() < f.Size {
		return errReplaced
	}
	sum, err := checksum(opened, info.Size())
	if err != nil {
		return err
	}
	f.Size = info.Size()
	f.Checksum = sum
	f.Modified = info.ModTime().UnixNano()
	return nil
}
