package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// A packedEnvironment stands in for what conda-pack makes: many small source files, and large programs that hold most of the
// bytes. They are the Go toolchain's own, so they compress as real ones do.
type packedEnvironment struct {
	suffix string
	body   bytes.Buffer // an archive without the marker
	files  int          // with the marker
}

const (
	filesPerMB = 40
	markerFile = "marker" // the first in the archive; its content makes one environment differ from another
	packLevel  = 4        // conda-pack's
)

// A packer adds files to an archive.
type packer struct {
	add   func(name string, content []byte) error
	close func() error
}

func tarPacker(out io.Writer, withEnd bool) packer {
	zipped, _ := gzip.NewWriterLevel(out, packLevel) // it fails only for a bad level
	w := tar.NewWriter(zipped)
	add := func(name string, content []byte) error {
		err := w.WriteHeader(&tar.Header{Name: name, Size: int64(len(content)), Mode: 0o644, ModTime: time.Unix(1.7e9, 0)})
		if err == nil {
			_, err = w.Write(content)
		}
		return err
	}
	end := w.Flush
	if withEnd {
		end = w.Close
	}
	return packer{add, func() error { return errors.Join(end(), zipped.Close()) }}
}

func zipPacker(w *zip.Writer) packer {
	add := func(name string, content []byte) error {
		file, err := w.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Deflate, Modified: time.Unix(1.7e9, 0)})
		if err == nil {
			_, err = file.Write(content)
		}
		return err
	}
	return packer{add, w.Close}
}

// packEnvironment makes an archive of at least so many MB, in memory.
func packEnvironment(ctx context.Context, suffix string, mb int) (*packedEnvironment, error) {
	sources, programs, err := toolchainFiles(ctx)
	if err != nil {
		return nil, err
	}
	env := &packedEnvironment{suffix: suffix, files: 1}
	out := tarPacker(&env.body, true)
	if suffix == ".zip" {
		out = zipPacker(zip.NewWriter(&env.body))
	}
	for source, program := 0, 0; env.body.Len() < mb*1e6; env.files++ {
		var path, name string
		if source <= env.body.Len()/1e6*filesPerMB {
			path = sources[source%len(sources)]
			_, inSource, _ := strings.Cut(path, "/src/")
			name = fmt.Sprintf("lib/python3/site-packages/%d/%s", source/len(sources), inSource)
			source++
		} else {
			path = programs[program%len(programs)]
			name = fmt.Sprintf("lib/lib%d.so", program)
			program++
		}
		content, err := os.ReadFile(path)
		if err := errors.Join(err, ctx.Err(), out.add(name, content)); err != nil {
			return nil, err
		}
	}
	return env, out.close()
}

func toolchainFiles(ctx context.Context) (sources, programs []string, err error) {
	output, err := exec.CommandContext(ctx, "go", "env", "GOROOT", "GOTOOLDIR").Output()
	if err != nil {
		return nil, nil, err
	}
	root, tools, _ := strings.Cut(strings.TrimSpace(string(output)), "\n")
	err = filepath.WalkDir(root+"/src/", func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".go") && !strings.Contains(path, "/testdata/") {
			sources = append(sources, path)
		}
		return err
	})
	programs, _ = filepath.Glob(tools + "/*")
	if len(sources) == 0 || len(programs) == 0 {
		err = errors.Join(err, fmt.Errorf("%s has no source files or no tools", root))
	}
	return sources, programs, err
}

// write gives the same bytes for the same marker.
func (env *packedEnvironment) write(out io.Writer, marker string) error {
	body := bytes.NewReader(env.body.Bytes())
	if env.suffix != ".zip" {
		first := tarPacker(out, false)
		err := errors.Join(first.add(markerFile, []byte(marker)), first.close())
		if err == nil {
			_, err = body.WriteTo(out)
		}
		return err
	}
	rest, err := zip.NewReader(body, body.Size())
	if err != nil {
		return err
	}
	w := zip.NewWriter(out)
	err = zipPacker(w).add(markerFile, []byte(marker))
	for _, file := range rest.File {
		if err == nil {
			err = w.Copy(file)
		}
	}
	return errors.Join(err, w.Close())
}
