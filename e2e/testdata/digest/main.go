// Digest prints the SHA-256 and the name of a file on HDFS, after a pause of $PAUSE that stands for real work.
package main

import (
	"crypto/sha256"
	"fmt"
	"log"
	"os"
	"strings"
	"time"

	"github.com/colinmarc/hdfs/v2"
)

func main() {
	pause, _ := time.ParseDuration(os.Getenv("PAUSE"))
	time.Sleep(pause)
	address, name, _ := strings.Cut(strings.TrimPrefix(os.Args[1], "hdfs://"), "/")
	files, err := hdfs.NewClient(hdfs.ClientOptions{Addresses: []string{address}, User: "alice"})
	if err != nil {
		log.Fatal(err)
	}
	content, err := files.ReadFile("/" + name)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%x %q\n", sha256.Sum256(content), name)
}
