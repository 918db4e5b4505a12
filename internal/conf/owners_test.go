package conf

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

func TestADirectoryThatAnotherUserMadeFirst(t *testing.T) {
	shared := t.TempDir()
	root := filepath.Join(shared, "heddle")
	maker := os.Geteuid()
	err := errors.Join(os.Chmod(shared, 0o777|fs.ModeSticky), os.MkdirAll(root+"/ann", 0o777))
	if maker == 0 { // whom everybody trusts
		maker = 4242
		err = errors.Join(err, os.Chown(root, maker, -1))
	}
	if err != nil {
		t.Fatal(err)
	}
	if err := CheckOwners(root+"/ann", maker); err != nil {
		t.Errorf("its maker got %v", err)
	}
	if err := CheckOwners(root+"/ann/not/yet", maker+1); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("another user got %v", err)
	}
}
