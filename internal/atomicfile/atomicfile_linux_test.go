package atomicfile

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestKillLeavesTheOldFile(t *testing.T) {
	const variable = "ATOMICFILE_VICTIM"
	if path := os.Getenv(variable); path != "" {
		t.Fatal(Write(path, func(w io.Writer) error {
			return errors.Join(text(strings.Repeat("x", 1<<20))(w), syscall.Kill(os.Getpid(), syscall.SIGKILL))
		}))
	}
	path := oldFile(t)
	child := exec.Command(os.Args[0], "-test.run=^TestKillLeavesTheOldFile$")
	child.Env = append(os.Environ(), variable+"="+path)
	if err := child.Run(); err == nil || err.Error() != "signal: killed" {
		t.Fatalf("the child ended with %v", err)
	}
	if got, err := os.ReadFile(path); err != nil || string(got) != "old" {
		t.Errorf("the file holds %.20q (%v)", got, err)
	}
}

// A limit on file sizes stands in for a full disk.
func TestFullDisk(t *testing.T) {
	path := oldFile(t)
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit); err != nil {
		t.Fatal(err)
	}
	err := errors.Join(
		syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 19, Max: limit.Max}),
		Write(path, text(strings.Repeat("x", 1<<20))),
		syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))
	if want := "cannot write " + path + ": file too large"; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
	wantAlone(t, path, "old")
}

func TestLinksAndPermissionsSurvive(t *testing.T) {
	path, link := oldFile(t), filepath.Join(t.TempDir(), "link")
	if err := errors.Join(os.Symlink(path, link), Write(link, text("new"))); err != nil {
		t.Fatal(err)
	}
	wantAlone(t, path, "new")
	if info, _ := os.Stat(path); info.Mode() != 0o600 {
		t.Errorf("the mode became %v", info.Mode())
	}
}

func TestAbandonRemovesDrafts(t *testing.T) {
	path := oldFile(t)
	_ = Write(path, func(io.Writer) error {
		Abandon()
		defer naming.Unlock() // A program would exit instead.
		wantAlone(t, path, "old")
		return errors.New("exited")
	})
}

func TestScratchIsUnlisted(t *testing.T) {
	path := oldFile(t)
	t.Setenv("TMPDIR", filepath.Dir(path))
	file, err := Scratch()
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	wantAlone(t, path, "old")
}

func TestReadOnlyFileIsKept(t *testing.T) {
	if os.Geteuid() == 0 {
		t.Skip("root may write any file")
	}
	path := oldFile(t)
	if err := errors.Join(os.Chmod(path, 0o400), Write(path, text("new"))); !errors.Is(err, os.ErrPermission) {
		t.Errorf("got %v", err)
	}
	wantAlone(t, path, "old")
}

func TestPipeIsWrittenInPlace(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe")
	if err := errors.Join(syscall.Mkfifo(path, 0o600), Check(path)); err != nil {
		t.Fatal(err)
	}
	written := make(chan error)
	go func() { written <- Write(path, text("new")) }()
	got, err := os.ReadFile(path)
	if err := errors.Join(err, <-written); err != nil || string(got) != "new" {
		t.Errorf("read %q, %v", got, err)
	}
}
