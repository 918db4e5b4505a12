//go:build e2e

package e2e

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/descriptorpb"

	"heddle/e2e/harness"
)

// hadoopClasses opens the jars that hold YARN's and HDFS's protocols, and lists their classes by Java name.
func hadoopClasses(t *testing.T) map[string]*zip.File {
	t.Helper()
	home, err := harness.HadoopHome(harness.HadoopVersion)
	check(t, err)
	dir := filepath.Join(home, "share/hadoop/common/lib")
	classes := map[string]*zip.File{}
	jars := []string{
		"hadoop-common", "hadoop-yarn-api", "hadoop-yarn-common", "hadoop-yarn-server-common", "hadoop-yarn-server-resourcemanager",
		"hadoop-hdfs-client",
	}
	for _, name := range jars {
		paths, _ := filepath.Glob(filepath.Join(dir, name+"-*[0-9].jar"))
		if len(paths) != 1 {
			t.Fatalf("want one %s jar in %s, found %d", name, dir, len(paths))
		}
		jar, err := zip.OpenReader(paths[0])
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { jar.Close() })
		for _, file := range jar.File {
			if class, ok := strings.CutSuffix(file.Name, ".class"); ok {
				classes[strings.ReplaceAll(class, "/", ".")] = file
			}
		}
	}
	return classes
}

// hadoopDescriptors are those of Hadoop RPC and YARN.
func hadoopDescriptors(t *testing.T) []*descriptorpb.FileDescriptorProto {
	t.Helper()
	return descriptorsIn(t,
		"ipc.protobuf.RpcHeaderProtos", "ipc.protobuf.IpcConnectionContextProtos", "ipc.protobuf.ProtobufRpcEngine2Protos",
		"security.proto.SecurityProtos", "tools.proto.GetUserMappingsProtocolProtos", "ha.proto.HAServiceProtocolProtos",
		"yarn.proto.YarnProtos", "yarn.proto.YarnServiceProtos", "yarn.proto.YarnSecurityTokenProtos",
		"yarn.proto.YarnServerCommonProtos", "yarn.proto.YarnServerCommonServiceProtos",
		"yarn.proto.ApplicationClientProtocol", "yarn.proto.ApplicationMasterProtocol", "yarn.proto.ResourceTracker",
		"yarn.proto.ContainerManagementProtocol", "yarn.proto.ResourceManagerAdministrationProtocol",
		"yarn.proto.YarnServerResourceManagerServiceProtos",
	)
}

func hdfsDescriptors(t *testing.T) []*descriptorpb.FileDescriptorProto {
	t.Helper()
	const in = "hdfs.protocol.proto."
	return descriptorsIn(t, in+"HdfsProtos", in+"AclProtos", in+"EncryptionZonesProtos", in+"ClientNamenodeProtocolProtos",
		in+"ClientDatanodeProtocolProtos", in+"DataTransferProtos")
}

// descriptorsIn reads the .proto files that protoc has embedded, as string constants, in Hadoop's classes.
func descriptorsIn(t *testing.T, names ...string) (files []*descriptorpb.FileDescriptorProto) {
	t.Helper()
	classes := hadoopClasses(t)
	for _, name := range names {
		class := classes["org.apache.hadoop."+name]
		if class == nil {
			t.Fatalf("Hadoop's jars lack %s", name)
		}
		file := &descriptorpb.FileDescriptorProto{}
		if err := proto.Unmarshal(embeddedDescriptor(stringConstants(readClass(t, class))), file); err != nil || file.Name == nil {
			t.Fatalf("no descriptor in %s: %v", name, err)
		}
		files = append(files, file)
	}
	return files
}

func readClass(t *testing.T, file *zip.File) []byte {
	t.Helper()
	r, err := file.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	class, err := io.ReadAll(r)
	if err != nil {
		t.Fatal(err)
	}
	return class
}

// embeddedDescriptor finds the constant that opens with a file's name, and adds those that continue it.
func embeddedDescriptor(constants [][]byte) (descriptor []byte) {
	const fullPiece = 16000 // protoc starts a new constant after this many bytes
	first := slices.IndexFunc(constants, func(c []byte) bool {
		return bytes.HasPrefix(c, []byte{0x0a}) && bytes.Contains(c, []byte(".proto"))
	})
	if first < 0 {
		return nil
	}
	for _, piece := range constants[first:] {
		descriptor = append(descriptor, piece...)
		if len(piece) < fullPiece {
			break
		}
	}
	return descriptor
}

// stringConstants lists a class file's String constants in order, one byte to a character.
// The layout is in section 4.4 of the Java Virtual Machine Specification.
func stringConstants(class []byte) (constants [][]byte) {
	const tagUTF8, tagLong, tagDouble, tagString = 1, 5, 6, 8
	sizes := map[byte]int{3: 4, 4: 4, 5: 8, 6: 8, 7: 2, 8: 2, 9: 4, 10: 4, 11: 4, 12: 4, 15: 3, 16: 2, 17: 4, 18: 4}
	texts := map[uint16][]byte{}
	var references []uint16
	count, rest := binary.BigEndian.Uint16(class[8:]), class[10:]
	for i := uint16(1); i < count; i++ {
		tag, first := rest[0], binary.BigEndian.Uint16(rest[1:])
		size := sizes[tag]
		switch tag {
		case tagUTF8:
			size = 2 + int(first)
			texts[i] = rest[3 : 1+size]
		case tagString:
			references = append(references, first)
		case tagLong, tagDouble:
			i++ // these take two entries
		}
		rest = rest[1+size:]
	}
	for _, i := range references {
		var constant []byte
		for _, r := range strings.ReplaceAll(string(texts[i]), "\xc0\x80", "\x00") { // Java's form of NUL
			constant = append(constant, byte(r))
		}
		constants = append(constants, constant)
	}
	return constants
}
