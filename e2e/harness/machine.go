package harness

import (
	"bufio"
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// A Machine is Debian's kernel and systemd in QEMU. It is emulated in software, so it needs no privilege, and it has no
// network and no disk. Scripts reach it through its second serial port.
type Machine struct {
	Console string // the file to which the kernel and systemd write

	qemu    *exec.Cmd
	input   io.Writer
	output  *os.File
	replies *bufio.Reader
}

// machineFiles make Debian's packages into a system that boots and takes scripts.
var machineFiles = map[string]string{
	// The kernel's first root cannot be left by pivot_root, as OCI runtimes need. A bind mount of it can.
	"init": `#!/bin/sh
mkdir -p /dev /proc /sys /run /tmp /mnt /var/tmp /var/log
chmod 755 /; chmod 1777 /tmp /var/tmp
for module in /modules/*.ko; do busybox insmod "$module"; done
mount --bind / /mnt && cd /mnt && busybox mount --move . / && exec busybox chroot . /lib/systemd/systemd
`,
	"usr/local/bin/agent": `#!/bin/bash
exec 3<>/dev/ttyS1
stty raw -echo <&3
echo "0 " >&3
while read -r script <&3; do
  base64 -d <<<"$script" >/run/script
  bash -e /run/script >/run/output 2>&1 </dev/null 3>&-
  echo "$? $(base64 -w0 /run/output)" >&3
  rm /run/output
done
`,
	"etc/systemd/system/agent.service": "[Service]\nExecStart=/usr/local/bin/agent\n",

	"etc/machine-id":    "0123456789abcdef0123456789abcdef\n",
	"etc/os-release":    "ID=debian\n",
	"etc/hostname":      "localhost\n",
	"etc/hosts":         "127.0.0.1 localhost\n",
	"etc/nsswitch.conf": "passwd: files\ngroup: files\nhosts: files\n",
}

// BootMachine returns once systemd has started. files are added to the root file system, by their paths there. Each belongs
// to root, and is executable if it is a program or a script. The machine's own files go in dir.
func BootMachine(ctx context.Context, dir string, files map[string][]byte, timeout time.Duration) (*Machine, error) {
	debian, err := cached("debian-2", "debian")
	if err != nil {
		return nil, err
	}
	initrd := filepath.Join(dir, "initrd")
	if err := writeInitrd(initrd, filepath.Join(debian, "root.cpio"), files); err != nil {
		return nil, err
	}
	m := &Machine{Console: filepath.Join(dir, "console")}
	m.qemu = exec.CommandContext(ctx, "qemu-system-x86_64",
		"-accel", "tcg", "-nic", "none", "-nodefaults", "-display", "none", "-no-reboot", "-m", "2G",
		"-kernel", filepath.Join(debian, "vmlinuz"), "-initrd", initrd,
		"-append", "console=ttyS0 quiet panic=-1 mitigations=off systemd.unit=agent.service systemd.default_timeout_start_sec=600",
		"-serial", "file:"+m.Console, "-chardev", "stdio,id=agent,signal=off", "-serial", "chardev:agent")
	m.qemu.Cancel = func() error { return m.qemu.Process.Signal(syscall.SIGTERM) }
	m.qemu.Stderr = os.Stderr
	if err := m.start(); err != nil {
		return nil, err
	}
	if _, _, err := m.readReply(timeout); err != nil {
		m.Close()
		return nil, fmt.Errorf("%w; its console ends:\n%s", err, Tail(m.Console))
	}
	return m, nil
}

func (m *Machine) start() (err error) {
	m.input, err = m.qemu.StdinPipe()
	if err != nil {
		return err
	}
	reader, writer, err := os.Pipe() // unlike StdoutPipe's, this end is known to take deadlines
	if err != nil {
		return err
	}
	defer writer.Close()
	m.qemu.Stdout = writer
	m.output = reader
	m.replies = bufio.NewReader(reader)
	if err := m.qemu.Start(); err != nil {
		return errors.Join(fmt.Errorf("%w; install qemu-system-x86", err), reader.Close())
	}
	return nil
}

// writeInitrd appends an archive of the files to Debian's. The kernel unpacks one after the other.
func writeInitrd(path, base string, files map[string][]byte) error {
	root := path + ".d"
	write := func(name string, content []byte) error {
		mode := os.FileMode(0o644)
		if bytes.HasPrefix(content, []byte("#!")) || bytes.HasPrefix(content, []byte("\x7fELF")) {
			mode = 0o755
		}
		name = filepath.Join(root, name)
		return errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, content, mode))
	}
	var err error
	for name, text := range machineFiles {
		err = errors.Join(err, write(name, []byte(text)))
	}
	for name, content := range files {
		err = errors.Join(err, write(name, content))
	}
	if err != nil {
		return err
	}
	pack := exec.Command("sh", "-c", `chmod -R a+rX,go-w . && { cat "$1"; find . | cpio -o -H newc -R 0:0 --quiet; } >"$2"`, "sh", base, path)
	pack.Dir = root
	if output, err := pack.CombinedOutput(); err != nil {
		return fmt.Errorf("cannot pack the machine's files: %w: %s", err, output)
	}
	return os.RemoveAll(root)
}

// Run runs a script with bash -e, as root. It returns the exit status, and stdout with stderr. After an error, the machine is
// of no more use.
func (m *Machine) Run(script string, timeout time.Duration) (status int, output string, err error) {
	if _, err := fmt.Fprintln(m.input, base64.StdEncoding.EncodeToString([]byte(script))); err != nil {
		return 0, "", err
	}
	status, output, err = m.readReply(timeout)
	if err != nil {
		m.Close() // or the next script would get this one's reply
	}
	return status, output, err
}

func (m *Machine) readReply(timeout time.Duration) (status int, output string, err error) {
	if err := m.output.SetReadDeadline(time.Now().Add(timeout)); err != nil {
		return 0, "", err
	}
	line, err := m.replies.ReadString('\n')
	if err != nil {
		return 0, "", fmt.Errorf("the machine does not answer: %w", err)
	}
	number, encoded, _ := strings.Cut(line, " ")
	_, numberErr := fmt.Sscan(number, &status)
	decoded, err := base64.StdEncoding.DecodeString(strings.TrimSpace(encoded))
	return status, string(decoded), errors.Join(numberErr, err)
}

// Close cuts the power. It may be called more than once.
func (m *Machine) Close() {
	_ = m.qemu.Process.Kill() // it may have ended
	_ = m.qemu.Wait()
	_ = m.output.Close()
}
