package tflite

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/qtool-dev/qtool/ir"
)

// MaxAppendedBytes bounds the inflated size of the files appended to a model. A program may change it before it reads one.
var MaxAppendedBytes = 256 << 20

// readArchive returns the members of the zip archive that ends data, if there is one.
func readArchive(data []byte) ([]ir.Blob, error) {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // The names never become paths.
		return nil, nil
	}
	var files []ir.Blob
	room := uint64(MaxAppendedBytes)
	for _, member := range archive.File {
		cost := max(member.UncompressedSize64, member.CompressedSize64)
		if cost > room {
			return nil, fmt.Errorf("the appended files take more than the limit of %d bytes; raise it with --max-appended-bytes", MaxAppendedBytes)
		}
		room -= cost
		contents, err := readMember(member)
		if err != nil {
			return nil, fmt.Errorf("the appended file %q is damaged: %w", member.Name, err)
		}
		files = append(files, ir.Blob{Name: member.Name, Data: contents})
	}
	return files, nil
}

func readMember(member *zip.File) ([]byte, error) {
	contents, err := member.Open()
	if err != nil {
		return nil, err
	}
	defer contents.Close()
	return io.ReadAll(contents) // It fails past the declared size.
}

func archiveBound(files []ir.Blob) int {
	size := 0
	for _, file := range files {
		size += 128 + 2*len(file.Name) + len(file.Data)
	}
	return size
}

// writeArchive stores files uncompressed, at offsets from the start of the model, because apps map them in place.
func writeArchive(out io.Writer, modelBytes int, files []ir.Blob) error {
	if len(files) == 0 {
		return nil
	}
	archive := zip.NewWriter(out)
	archive.SetOffset(int64(modelBytes))
	for _, file := range files {
		if err := writeMember(archive, file); err != nil {
			return fmt.Errorf("appending the file %q: %w", file.Name, err)
		}
	}
	return archive.Close()
}

func writeMember(archive *zip.Writer, file ir.Blob) error {
	const (
		zipVersion = 20
		utf8Name   = 1 << 11
		firstDate  = 1<<5 | 1 // 1 January 1980
	)
	size := uint64(len(file.Data))
	member, err := archive.CreateRaw(&zip.FileHeader{
		Name: file.Name, Flags: utf8Name, CreatorVersion: zipVersion, ReaderVersion: zipVersion,
		ModifiedDate: firstDate, //nolint:staticcheck // A raw header ignores Modified.
		CRC32:        crc32.ChecksumIEEE(file.Data), CompressedSize64: size, UncompressedSize64: size,
	})
	if err == nil {
		_, err = member.Write(file.Data)
	}
	return err
}
