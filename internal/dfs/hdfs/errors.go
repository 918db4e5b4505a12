package hdfs

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"syscall"

	"heddle/internal/dfs/storage"
	"heddle/internal/pb/hdfspb"
	"heddle/internal/rpc"
)

// The Java exceptions that decide what the client does next.
const (
	classStandby         = "org.apache.hadoop.ipc.StandbyException"
	classObserverRetry   = "org.apache.hadoop.ipc.ObserverRetryOnActiveException"
	classRetriable       = "org.apache.hadoop.ipc.RetriableException"
	classSafeMode        = "org.apache.hadoop.hdfs.server.namenode.SafeModeException"
	classNotReplicated   = "org.apache.hadoop.hdfs.server.namenode.NotReplicatedYetException"
	classReplicaNotFound = "org.apache.hadoop.hdfs.server.datanode.ReplicaNotFoundException"
	classUnknownCrypto   = "org.apache.hadoop.hdfs.UnknownCryptoProtocolVersionException"
	classAuthorization   = "org.apache.hadoop.security.authorize.AuthorizationException"
	classSASL            = "javax.security.sasl.SaslException"
	classNotFound        = "java.io.FileNotFoundException"
)

// errInvalidToken matches fs.ErrPermission.
var errInvalidToken = fmt.Errorf("%w, since the delegation token has expired, was cancelled or is not this HDFS's", fs.ErrPermission)

// classOf is empty unless err is a Java exception.
func classOf(err error) string {
	if exception, ok := errors.AsType[*rpc.Error](err); ok {
		return exception.Class
	}
	return ""
}

// asFileError makes a Java exception match Go's error for the same cause, and drops its stack trace.
func asFileError(err error) error {
	exception, ok := errors.AsType[*rpc.Error](err)
	if !ok {
		return err
	}
	short := new(*exception)
	short.Message = firstLine(short.Message)
	if cause := causeOf(short); cause != nil {
		return fmt.Errorf("%w: %w", cause, short)
	}
	return fmt.Errorf("%s: %w", short.Class[strings.LastIndexByte(short.Class, '.')+1:], short)
}

func causeOf(e *rpc.Error) error {
	switch e.Class {
	case classNotFound:
		if strings.HasPrefix(e.Message, "Path is not a file") {
			return syscall.EISDIR
		}
		return fs.ErrNotExist
	case rpc.ClassAccessControl:
		if strings.Contains(e.Message, " (is not a directory)") { // Hadoop: FSPermissionChecker.checkIsDirectory
			return syscall.ENOTDIR
		}
		return fs.ErrPermission
	case classAuthorization, classSASL:
		return fs.ErrPermission
	case rpc.ClassInvalidToken:
		return errInvalidToken
	case "org.apache.hadoop.hdfs.protocol.DSQuotaExceededException", "org.apache.hadoop.hdfs.protocol.NSQuotaExceededException":
		return syscall.EDQUOT
	case "org.apache.hadoop.fs.ParentNotDirectoryException":
		return syscall.ENOTDIR
	case "org.apache.hadoop.fs.PathIsNotEmptyDirectoryException":
		return syscall.ENOTEMPTY
	case "org.apache.hadoop.fs.FileAlreadyExistsException", "org.apache.hadoop.hdfs.protocol.AlreadyBeingCreatedException":
		return fs.ErrExist
	case "org.apache.hadoop.HadoopIllegalArgumentException", "org.apache.hadoop.fs.InvalidPathException":
		return fs.ErrInvalid
	}
	return nil
}

// asRenewerError keeps a failure of the renewer's connection, as from the KDC, clock skew or a service ACL, from matching
// fs.ErrPermission. It says nothing of the token, so the call is worth repeating.
func asRenewerError(err error) error {
	exception, ok := errors.AsType[*rpc.Error](err)
	if ok && !exception.FromMethod() {
		return fmt.Errorf("the token's renewer cannot call the NameNode: %w", exception)
	}
	return err
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}

// builtInPolicies are by id, which is all that a NameNode sends of them. Hadoop: SystemErasureCodingPolicies.
var builtInPolicies = [...]string{1: "RS-6-3-1024k", 2: "RS-3-2-1024k", 3: "RS-LEGACY-6-3-1024k", 4: "XOR-2-1-1024k", 5: "RS-10-4-1024k"}

func erasureCodedError(policy *hdfspb.ErasureCodingPolicyProto) error {
	name := policy.GetName()
	if id := policy.GetId(); name == "" && id < uint32(len(builtInPolicies)) {
		name = builtInPolicies[id]
	}
	if name == "" {
		name = fmt.Sprint("number ", policy.GetId())
	}
	return fmt.Errorf("it has the erasure coding policy %s, so %w", name, storage.ErrNeedsHadoopClient)
}
