package workload

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"heddle/internal/bom"
	"heddle/internal/yarn"
)

const gzipMagic = "\x1f\x8b"

// Load reads a workload file with the log that it names, or else a log alone. It tells them apart by how they begin.
func Load(file string) (*Workload, error) {
	f, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	in := bufio.NewReader(f)
	if isLog(file, in) {
		return ReadLog(file, in)
	}
	text, err := io.ReadAll(in)
	if err != nil {
		return nil, err
	}
	w, err := Parse(file, text)
	if err != nil || w.Log == nil {
		return w, err
	}
	if !filepath.IsAbs(w.Log.File) {
		w.Log.File = filepath.Join(filepath.Dir(file), w.Log.File)
	}
	log, err := os.Open(w.Log.File)
	if err != nil {
		return nil, w.Errorf(w.Log.line, "give its path from the folder of this file", "the log cannot be read: %v", err)
	}
	defer log.Close()
	if err := w.readLog(log); err != nil {
		return nil, err
	}
	return w, nil
}

// isLog relies on a workload file beginning with a key or a comment of YAML's.
func isLog(file string, in *bufio.Reader) bool {
	start, _ := in.Peek(in.Size()) // an error comes again when the file is read
	if bytes.HasPrefix(start, []byte(gzipMagic)) || strings.Contains(strings.ToLower(filepath.Base(file)), ".swf") && !isYAMLName(file) {
		return true
	}
	text, _ := io.ReadAll(bom.NewReader(bytes.NewReader(start)))
	text = bytes.TrimSpace(text)
	return len(text) > 0 && strings.IndexByte(";0123456789", text[0]) >= 0
}

func isYAMLName(file string) bool {
	extension := strings.ToLower(filepath.Ext(file))
	return extension == ".yaml" || extension == ".yml"
}

// ReadLog makes a workload of a log alone, gzipped or not, with a node for each of its processors.
func ReadLog(file string, in io.Reader) (*Workload, error) {
	processor := &Size{Line: 1, MemoryMB: 1, VCores: 1, RoundUp: true}
	w := &Workload{File: file, Log: &Log{File: file, processor: processor, queue: yarn.DefaultQueue}}
	if err := w.readLog(in); err != nil {
		return nil, err
	}
	return w, nil
}

// IsLog reports whether the workload is a log alone.
func (w *Workload) IsLog() bool { return w.Log != nil && w.Log.line == 0 }

func (w *Workload) readLog(in io.Reader) error {
	text, err := decompress(w.Log.File, bufio.NewReader(in))
	if err != nil {
		return err
	}
	l, err := readSWF(w.Log.File, bom.NewReader(text))
	if err != nil {
		return err
	}
	return w.addLog(l)
}

// decompress goes by the content and not the name, since browsers often undo the compression and keep the name.
func decompress(file string, in *bufio.Reader) (io.Reader, error) {
	start, err := in.Peek(len(gzipMagic))
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if string(start) == gzipMagic {
		plain, err := gzip.NewReader(in)
		if err != nil {
			return nil, errorAt(file, 1, "copy or download the file again", "it is damaged or cut short: %v", err)
		}
		in = bufio.NewReader(plain)
	}
	const tarMagicAt = 257
	start, _ = in.Peek(tarMagicAt + len("ustar"))
	for kind, magic := range map[string]string{
		"gzip twice": gzipMagic, "bzip2": "BZh", "xz": "\xfd7zXZ", "zstd": "\x28\xb5\x2f\xfd", "zip": "PK\x03\x04", "compress": "\x1f\x9d",
	} {
		if bytes.HasPrefix(start, []byte(magic)) {
			return nil, errorAt(file, 1, "unpack it first", "it is packed with %s", kind)
		}
	}
	if len(start) > tarMagicAt && string(start[tarMagicAt:]) == "ustar" {
		return nil, errorAt(file, 1, "unpack it first", "it is packed with tar")
	}
	return in, nil
}
