package localize

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"heddle/internal/yarn"
)

// tarWith puts an entry of any type before those of tarOf.
func tarWith(typeflag byte, name, content string, entries ...string) []byte {
	archive := tarOf(append([]string{"placeholder=" + content}, entries...)...)
	copy(archive[:100], append([]byte(name), make([]byte, 100)...))
	archive[156] = typeflag
	return withChecksum(archive)
}

func withChecksum(archive []byte) []byte {
	copy(archive[148:], "        ")
	sum := 0
	for _, b := range archive[:tarBlock] {
		sum += int(b)
	}
	copy(archive[148:], fmt.Sprintf("%06o\x00", sum))
	return archive
}

// rawZip has one entry, with its sizes in its local header.
func rawZip(h zip.FileHeader, content, compressed string) []byte {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	h.CRC32 = crc32.ChecksumIEEE([]byte(content))
	h.UncompressedSize64 = uint64(len(content))
	h.CompressedSize64 = uint64(len(compressed))
	must(must(w.CreateRaw(&h)).Write([]byte(compressed)))
	must(0, w.Close())
	return out.Bytes()
}

func withoutDirectory(archive []byte) []byte {
	entries, _, _ := bytes.Cut(archive, []byte("PK\x01\x02"))
	return entries
}

func deflated(entries ...string) []byte {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, e := range entries {
		name, content, _ := strings.Cut(e, "=")
		must(must(w.Create(name)).Write([]byte(content)))
	}
	must(0, w.Close())
	return out.Bytes()
}

func unicodePath(stored, name string) []byte {
	field := le.AppendUint16(le.AppendUint16(nil, extraUnicodePath), uint16(5+len(name)))
	return append(le.AppendUint32(append(field, 1), crc32.ChecksumIEEE([]byte(stored))), name...)
}

type unpackCase struct {
	content []byte
	want    string
}

func checkTrees(t *testing.T, cases map[string]unpackCase) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			lease, err := localize(t, newCache(t, 0), alice, source(t, name, yarn.ResourceArchive, c.content))
			ok(t, err)
			if diff := cmp.Diff(c.want, strings.Join(listing(t, lease.Paths["link"]), " ")); diff != "" {
				t.Error(diff)
			}
		})
	}
}

// The trees are those that Hadoop 3.5.0's FSDownload makes, with GNU tar 1.34.
func TestTarsUnpackAsInHadoop(t *testing.T) {
	plain := tarOf("a=1", "b=2")
	entries, zipped := plain[:4*tarBlock], gzipOf(plain)
	checkTrees(t, map[string]unpackCase{
		"absolute.tar":             {tarOf("/", "/d/a=1", "//b=2", "/h=>/d/a"), "b=2 d/a=1 h=1"},
		"hard link with dots.tar":  {tarOf("a=1", "h=>../a", "i=>x/y/../a"), "a=1 h=1 i=1"},
		"hard link, replaced.tar":  {tarOf("a=1", "h=>a", "a=2"), "a=2 h=1"},
		"hard link to itself.tar":  {tarOf("d/a=1", "l->d", "l/a=>d/a"), "d/a=1 l->d"},
		"pipe.tar":                 {tarWith(tar.TypeFifo, "d/p", "", "a=1"), "a=1 d/p|"},
		"label.tar":                {tarWith(typeLabel, "backup", "", "a=1"), "a=1"},
		"incremental.tar":          {tarWith(typeDumpDir, "d/", "Ya\x00\x00", "a=1"), "a=1 d/"},
		"unknown type.tar":         {tarWith('Q', "u", "1"), "u=1"},
		"file with a slash.tar":    {tarWith(tar.TypeReg, "d/", "", "d/a=1"), "d/a=1"},
		"directory, then file.tar": {tarOf("a/", "a=1"), "a=1"},
		"file, then directory.tar": {tarOf("a=1", "a/", "a/b=2"), "a/b=2"},
		"link, then directory.tar": {tarOf("d/", "l->d", "l/", "l/a=1"), "d/ l/a=1"},
		"through a link.tar":       {tarOf("lib/", "lib64->lib", "lib64/d/a=1", "h=>lib64/d/a"), "h=1 lib/d/a=1 lib64->lib"},
		"through a new link.tar":   {tarOf("a/", "b/", "l->a", "l/d/x=1", "l->b", "l/d/y=2"), "a/d/x=1 b/d/y=2 l->b"},
		"replaced by an alias.tar": {tarOf("a/", "l->a", "l/d/", "a/d=1", "l/d/", "l/d/x=2"), "a/d/x=2 l->a"},
		"no end.tar":               {entries, "a=1 b=2"},
		"half an end.tar":          {plain[:len(entries)+100], "a=1 b=2"},
		"one zero block.tar":       {slices.Concat(plain[:5*tarBlock], tarOf("c=3")), "a=1 b=2"},
		"empty.tar":                {tarOf(), ""},
		"members.tgz":              {append(gzipOf(plain[:700]), gzipOf(plain[700:])...), "a=1 b=2"},
		"line break.tgz":           {append(gzipOf(plain), '\n'), "a=1 b=2"},
		"garbage, no end.tgz":      {append(gzipOf(entries), "this is not gzip"...), "a=1 b=2"},
		"no trailer.tgz":           {zipped[:len(zipped)-8], "a=1 b=2"},
	})
}

func TestZipsAndJarsUnpackAsInHadoop(t *testing.T) {
	const bzip2Of1 = "\x42\x5a\x68\x39\x31\x41\x59\x26\x53\x59\x61\x04\x30\x6c\x00\x00\x00\x08\x00\x20" +
		"\x00\x20\x00\x21\x18\x46\x82\xee\x48\xa7\x0a\x12\x0c\x20\x86\x0d\x80"
	const deflate64OfAs = "\x4b\x1c\x45\xef\x07\x00"
	as := strings.Repeat("a", 65_004)
	plain := deflated("a=1", "empty=", "d/b=2")
	wide := withoutDirectory(rawZip(zip.FileHeader{Name: "a", Extra: slices.Concat(
		le.AppendUint16(le.AppendUint16(nil, extraZip64), 16), le.AppendUint64(nil, 1), le.AppendUint64(nil, 1))}, "1", "1"))
	copy(wide[18:], bytes.Repeat([]byte{0xff}, 8))
	checkTrees(t, map[string]unpackCase{
		"absolute.zip":             {deflated("/", "/d/a=1"), "d/a=1"},
		"directories.zip":          {deflated("empty/", "../", "a/", "a=1", "a/"), "a=1"},
		"link.zip":                 {zipOf("l->a"), "l=a"},
		"backslashes.zip":          {deflated(`d\a=1`, `e\`, `f/g\h=2`), `d/a=1 f/g\h=2`},
		"backslashes.jar":          {deflated(`d\a=1`), `d\a=1`},
		"code page.zip":            {deflated("caf\x82=1", "a\xe6\x97b=2"), "a?b=2 caf?=1"},
		"unicode path.zip":         {rawZip(zip.FileHeader{Name: "caf\x82", Extra: unicodePath("caf\x82", "café")}, "1", "1"), "café=1"},
		"stale unicode path.zip":   {rawZip(zip.FileHeader{Name: "a", Extra: unicodePath("old", "b")}, "1", "1"), "a=1"},
		"bzip2.zip":                {rawZip(zip.FileHeader{Name: "a", Method: methodBzip2}, "1", bzip2Of1), "a=1"},
		"deflate64.zip":            {rawZip(zip.FileHeader{Name: "a", Method: methodDeflate64}, as, deflate64OfAs), "a=" + as},
		"launcher.zip":             {append([]byte("#!/bin/sh\n"), plain...), "a=1 d/b=2 empty="},
		"no central directory.zip": {withoutDirectory(plain), "a=1 d/b=2 empty="},
		"zip64, no directory.zip":  {wide, "a=1"},
		"padded.zip":               {slices.Concat(plain, make([]byte, 100_000)), "a=1 d/b=2 empty="},
		"two in one.zip":           {slices.Concat(plain, deflated("c=3")), "a=1 d/b=2 empty="},
		"manifest first.jar":       {deflated("META-INF/", "META-INF/MANIFEST.MF=m", "a=1"), "a=1"},
		"manifest later.jar":       {deflated("a=1", "META-INF/MANIFEST.MF=m"), "META-INF/MANIFEST.MF=m a=1"},
		"manifest first.zip":       {deflated("META-INF/MANIFEST.MF=m"), "META-INF/MANIFEST.MF=m"},
	})
}

func TestWhereTheTreeIsNotHadoops(t *testing.T) {
	checkTrees(t, map[string]unpackCase{
		"device.tar":   {tarWith(tar.TypeChar, "dev/null", "", "h=>dev/null", "a=1"), "a=1 dev/"},
		"launcher.jar": {append([]byte("#!/bin/sh\n"), deflated("a=1")...), "a=1"},
	})
	entries := []zipEntry{{name: "\xd6"}, {name: "\xba"}, {name: "\xba"}}
	decodeNames(entries)
	if got := []string{entries[0].name, entries[1].name, entries[2].name}; !slices.Equal(got, []string{"\xd6", "?", "?"}) {
		t.Errorf("got %q, want two files to keep two names", got)
	}
}

func TestAnAbsoluteNameStaysInside(t *testing.T) {
	outside := t.TempDir()
	want := outside[1:] + "/a=1"
	checkTrees(t, map[string]unpackCase{"a.tar": {tarOf(outside + "/a=1"), want}, "a.zip": {zipOf(outside + "/a=1"), want}})
	if written := listing(t, outside); written != nil {
		t.Errorf("wrote %q outside", written)
	}
}

func TestAZipTimeIsLocalUnlessItHasATimestamp(t *testing.T) {
	local := time.Local
	time.Local = time.FixedZone("east", 9*3600)
	defer func() { time.Local = local }()
	timestamp := le.AppendUint32([]byte{0x55, 0x54, 5, 0, 1}, 1_234_567_891)
	for want, extra := range map[int64][]byte{time.Date(2001, 9, 9, 0, 0, 0, 0, time.Local).Unix(): nil, 1_234_567_891: timestamp} {
		//nolint:staticcheck // Modified would add a timestamp
		archive := rawZip(zip.FileHeader{Name: "a", ModifiedDate: 21<<9 | 9<<5 | 9, Extra: extra}, "1", "1")
		for _, content := range [][]byte{archive, withoutDirectory(archive)} {
			lease := must(localize(t, newCache(t, 0), alice, source(t, "a.zip", yarn.ResourceArchive, content)))
			if got := must(os.Stat(lease.Paths["link"] + "/a")).ModTime().Unix(); got != want {
				t.Errorf("modified at %d, want %d", got, want)
			}
		}
	}
}

func TestASparseFileKeepsItsHoles(t *testing.T) {
	const size, at = 64 << 20, 1 << 20
	archive := tarWith(tar.TypeGNUSparse, "sparse", "data")
	copy(archive[257:], "ustar  \x00")
	copy(archive[386:], fmt.Sprintf("%011o\x00%011o\x00", at, len("data")))
	copy(archive[483:], fmt.Sprintf("%011o\x00", size))
	lease, err := localize(t, newCache(t, 0), alice, source(t, "a.tar", yarn.ResourceArchive, withChecksum(archive)))
	ok(t, err)
	path := filepath.Join(lease.Paths["link"], "sparse")
	want := make([]byte, size)
	copy(want[at:], "data")
	if !bytes.Equal(must(os.ReadFile(path)), want) {
		t.Error("the content differs")
	}
	if used := must(os.Stat(path)).Sys().(*syscall.Stat_t).Blocks * 512; used > size/4 {
		t.Errorf("it takes %d bytes of the disk", used)
	}
}
