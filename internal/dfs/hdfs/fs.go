package hdfs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"syscall"
	"time"

	"heddle/internal/dfs/storage"
	"heddle/internal/pb/hdfspb"
	"heddle/internal/yarn"
)

// cleanupTimeout bounds the removal of a temporary file, which follows a failure or the end of the caller's context.
const cleanupTimeout = 5 * time.Second

// A fileSystem implements storage.FS. It is one caller's reference to a shared session.
type fileSystem struct {
	ctx      context.Context // of the one task that holds it
	cancel   context.CancelFunc
	client   *Client
	service  nameservice
	nameNode *nameNode

	credentials storage.Credentials
}

func (f *fileSystem) Close() { f.cancel() }

func (f *fileSystem) Stat(name string) (fs.FileInfo, error) {
	name = path.Clean(name)
	var reply hdfspb.GetFileInfoResponseProto
	if err := f.nameNode.call(f.ctx, "getFileInfo", &hdfspb.GetFileInfoRequestProto{Src: &name}, &reply); err != nil {
		return nil, storage.PathError("stat", name, err)
	}
	if reply.Fs == nil {
		return nil, storage.PathError("stat", name, fs.ErrNotExist)
	}
	return newFileInfo(path.Base(name), reply.Fs), nil
}

func (f *fileSystem) ReadDir(name string) (entries []fs.FileInfo, err error) {
	name = path.Clean(name)
	request := &hdfspb.GetListingRequestProto{Src: &name, StartAfter: []byte{}, NeedLocation: new(false)}
	for {
		var reply hdfspb.GetListingResponseProto
		if err := f.nameNode.call(f.ctx, "getListing", request, &reply); err != nil {
			return nil, storage.PathError("readdir", name, err)
		}
		page := reply.DirList
		if page == nil {
			return nil, storage.PathError("readdir", name, fs.ErrNotExist)
		}
		for _, status := range page.PartialListing {
			if len(status.Path) == 0 { // a file is listed as itself, without a name
				return nil, storage.PathError("readdir", name, syscall.ENOTDIR)
			}
			if !storage.IsEntryName(string(status.Path)) {
				return nil, storage.PathError("readdir", name, fmt.Errorf("it lists %.100q, which is not the name of a file", status.Path))
			}
			entries = append(entries, newFileInfo(string(status.Path), status))
			request.StartAfter = status.Path
		}
		if page.GetRemainingEntries() == 0 || len(page.PartialListing) == 0 {
			return entries, nil
		}
	}
}

func (f *fileSystem) MkdirAll(name string, perm fs.FileMode) error {
	name = path.Clean(name)
	// Most directories exist, and a look needs neither the NameNode's write lock nor that it has left safe mode.
	if info, err := f.Stat(name); err == nil && info.IsDir() || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return storage.PathError("mkdir", name, f.mkdir(name, perm))
}

// mkdir makes parents one at a time, since the NameNode would give them other permissions.
func (f *fileSystem) mkdir(name string, perm fs.FileMode) error {
	request := &hdfspb.MkdirsRequestProto{Src: &name, Masked: permissionOf(perm), CreateParent: new(false)}
	err := f.nameNode.call(f.ctx, "mkdirs", request, new(hdfspb.Empty))
	if !errors.Is(err, fs.ErrNotExist) || path.Dir(name) == name {
		return err
	}
	if err := f.mkdir(path.Dir(name), perm); err != nil {
		return err
	}
	return f.nameNode.call(f.ctx, "mkdirs", request, new(hdfspb.Empty))
}

// SetGroup changes the group of the file that u names.
func (c *Client) SetGroup(ctx context.Context, u yarn.URL, credentials storage.Credentials, group string) error {
	f, err := c.open(ctx, u, credentials)
	if err != nil {
		return err
	}
	defer f.Close()
	request := &hdfspb.SetOwnerRequestProto{Src: new(path.Clean(u.Path)), Groupname: &group}
	return storage.PathError("chgrp", u.Path, f.nameNode.call(ctx, "setOwner", request, new(hdfspb.Empty)))
}

func (f *fileSystem) Remove(name string) error {
	return storage.PathError("remove", name, f.delete(f.ctx, name, false))
}

func (f *fileSystem) RemoveAll(name string) error {
	if err := f.delete(f.ctx, name, true); !errors.Is(err, fs.ErrNotExist) {
		return storage.PathError("remove", name, err)
	}
	return nil
}

func (f *fileSystem) delete(ctx context.Context, name string, recursive bool) error {
	var reply hdfspb.DeleteResponseProto
	err := f.nameNode.call(ctx, "delete", &hdfspb.DeleteRequestProto{Src: new(path.Clean(name)), Recursive: &recursive}, &reply)
	if err == nil && !reply.GetResult() {
		return fs.ErrNotExist
	}
	return err
}

func (f *fileSystem) Open(name string) (io.ReadSeekCloser, error) {
	r, err := f.openReader(path.Clean(name))
	if err != nil {
		return nil, storage.PathError("open", name, err)
	}
	return r, nil
}

func (f *fileSystem) Publish(name string, perm fs.FileMode, write func(io.Writer) error) error {
	name = path.Clean(name)
	temporary := storage.TempName(name)
	defer f.client.leave(f.client.join(f.service, f.credentials)) // keeps the connection for the cleanup
	file, err := f.create(temporary, perm)
	if err != nil {
		if f.ctx.Err() != nil { // the NameNode may have made it all the same
			f.removeTemporary(temporary)
		}
		return storage.PathError("create", name, err)
	}
	w := startWriter(f.ctx, name, file)
	err = write(w)
	if err == nil {
		err = w.close()
	}
	w.abort()
	if err == nil {
		request := &hdfspb.Rename2RequestProto{Src: &temporary, Dst: &name, OverwriteDest: new(true)}
		err = storage.PathError("rename to", name, f.nameNode.call(f.ctx, "rename2", request, new(hdfspb.Empty)))
	}
	if err != nil {
		f.removeTemporary(temporary)
	}
	return err
}

func (f *fileSystem) removeTemporary(name string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(f.ctx), cleanupTimeout)
	defer cancel()
	_ = f.delete(ctx, name, false) // the first failure is the one to tell
}

// transferDefaults returns the NameNode's defaults, unless its DataNodes need a kind of protection that this client lacks.
func (f *fileSystem) transferDefaults() (*hdfspb.FsServerDefaultsProto, error) {
	defaults, err := f.nameNode.serverDefaults(f.ctx)
	transfer := &f.client.settings.transfer
	if transfer.unsupported != "" && (defaults.GetEncryptDataTransfer() || len(transfer.protections) > 0) {
		return nil, fmt.Errorf("%s, so %w", transfer.unsupported, storage.ErrNeedsHadoopClient)
	}
	return defaults, err
}

// encryptionZoneError is for a name that is known to be in a zone.
func (f *fileSystem) encryptionZoneError(name string) error {
	var reply hdfspb.GetEZForPathResponseProto
	if f.nameNode.call(f.ctx, "getEZForPath", &hdfspb.GetEZForPathRequestProto{Src: &name}, &reply) != nil || reply.Zone == nil {
		return fmt.Errorf("it is in an encryption zone, so %w", storage.ErrNeedsHadoopClient)
	}
	return fmt.Errorf("it is in the encryption zone %s, so %w", reply.Zone.GetPath(), storage.ErrNeedsHadoopClient)
}
