// Package pb holds Heddle's .proto files and the code generated from them, one Go package to a folder.
//
// The files in ipcpb, yarnpb and hdfspb declare only what Heddle reads or writes. Their packages and file names are our
// own, since neither is sent, and since Hadoop's would clash with an HDFS library's in protobuf's registry. Messages, enums
// and services keep Hadoop's names, which is how e2e/descriptors_test.go finds each one in Hadoop's jars.
// A field numbered 1000 or more is Heddle's own. Hadoop skips it, and never sends it.
//
// After changing a .proto file, run `go generate ./internal/pb/...`. It needs nothing but Go.
package pb

//go:generate go run -C ../../tools/protogen . ../../internal/pb
