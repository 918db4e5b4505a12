package cli_test

import (
	"fmt"
	"path/filepath"

	"github.com/rogpeppe/go-internal/testscript"

	"heddle/internal/conf"
	"heddle/internal/dfs/s3/s3test"
)

// s3Holder is the key, and the value, under which a script keeps its S3 server.
type s3Holder struct{ *s3test.Server }

// s3 uses an S3 server on loopback:
//
//	s3 start DIR BUCKET...  starts it, and writes DIR/core-site.xml for it
//	s3 put BUCKET KEY FILE  stores a file
//	s3 get BUCKET KEY       prints an object
//	s3 ls BUCKET            prints every key
func s3(ts *testscript.TestScript, _ bool, args []string) {
	server := ts.Value(s3Holder{}).(*s3Holder)
	switch args[0] {
	case "start":
		server.Server = s3test.Start(args[2:]...)
		ts.Defer(server.Close)
		ts.Check(conf.Write(filepath.Join(ts.MkAbs(args[1]), "core-site.xml"), server.Settings()))
	case "put":
		ts.Check(server.Put(args[1], args[2], []byte(ts.ReadFile(args[3]))))
	case "get":
		content, err := server.Get(args[1], args[2])
		ts.Check(err)
		fmt.Fprint(ts.Stdout(), string(content))
	case "ls":
		keys, err := server.Keys(args[1])
		ts.Check(err)
		out := ts.Stdout() // so that an empty listing replaces the last command's output
		for _, key := range keys {
			fmt.Fprintln(out, key)
		}
	default:
		ts.Fatalf("s3 has no command %q", args[0])
	}
}
