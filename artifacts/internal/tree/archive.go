package tree

import (
	"archive/zip"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"assay/internal/fault"
)

// Archive is the files of a zip or tar file. What is stored uncompressed in a zip file is read where it lies.
type Archive struct{ entries map[string]entry }

type entry struct {
	content    *io.SectionReader
	unreadable error
}

func openPath(path string) (*File, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, fault.WithoutPath(err)
	}
	return openRegular(os.OpenFile, path, info)
}

// IsArchive reports whether path is a regular file that starts as a zip, gzip or tar file does.
func IsArchive(path string) bool {
	file, err := openPath(path)
	if err != nil {
		return false
	}
	defer file.Close()
	return formatOf(file) != noArchive
}

// mostWrappings allows for a CI service's zip of an archive, and for one more by whoever passed that on.
const mostWrappings = 2

// OpenArchive gives the folder of an archive that holds the first of the marks to be found, however deep it lies.
// With no such folder, it looks into the only archive inside. Its files stay open until it is garbage.
func OpenArchive(path string, marks ...string) (*Archive, error) {
	file, err := openPath(path)
	if err != nil {
		return nil, err
	}
	unpacker, content := newUnpacker(file.Size()), file.SectionReader
	for wrappings := 0; ; wrappings++ {
		archive, err := unpacker.read(content)
		if err != nil {
			file.Close()
			return nil, err
		}
		for _, mark := range marks {
			if folders := archive.foldersWith(mark); len(folders) > 0 {
				return archive.only(folders)
			}
		}
		content = archive.wrapped()
		if content == nil || wrappings == mostWrappings {
			return archive, nil
		}
	}
}

// foldersWith gives the folders that hold a file of that name, outermost first. Each is "" or ends in a slash.
func (a *Archive) foldersWith(mark string) (folders []string) {
	for name := range a.entries {
		if folder, base := path.Split(name); base == mark {
			folders = append(folders, folder)
		}
	}
	slices.Sort(folders)
	return folders
}

// only narrows the archive to the first folder, within which all the others must lie.
func (a *Archive) only(folders []string) (*Archive, error) {
	top := folders[0]
	for _, other := range folders {
		if !strings.HasPrefix(other, top) {
			return nil, fmt.Errorf("it holds several runs, such as %.200q and %.200q; unpack it first", top, other)
		}
	}
	inside := map[string]entry{}
	for name, found := range a.entries {
		if rest, under := strings.CutPrefix(name, top); under {
			inside[rest] = found
		}
	}
	return &Archive{inside}, nil
}

// wrapped gives the content of the archive inside this one, if there is just one.
func (a *Archive) wrapped() (content *io.SectionReader) {
	for _, found := range a.entries {
		if found.unreadable != nil || formatOf(found.content) == noArchive {
			continue
		}
		if content != nil {
			return nil
		}
		content = found.content
	}
	return content
}

// Has implements Tree.
func (a *Archive) Has(name string) bool {
	if _, found := a.entries[name]; found {
		return true
	}
	under, _ := a.List(name)
	return len(under) > 0
}

// Open implements Tree.
func (a *Archive) Open(name string) (*File, error) {
	found, ok := a.entries[name]
	if !ok {
		return nil, fs.ErrNotExist
	} else if found.unreadable != nil {
		return nil, found.unreadable
	}
	return &File{io.NewSectionReader(found.content, 0, found.content.Size()), io.NopCloser(nil)}, nil
}

// List implements Tree.
func (a *Archive) List(dir string) ([]string, error) {
	names := slices.DeleteFunc(slices.Collect(maps.Keys(a.entries)), func(name string) bool {
		return dir != "." && !strings.HasPrefix(name, dir+"/")
	})
	slices.Sort(names)
	return names, nil
}

// From the zip format's specification.
const (
	flagEncrypted = 1 << 0
	flagUTF8      = 1 << 11
	zipVersion    = 20
	firstDOSDay   = 1<<5 | 1 // 1 January 1980
)

// Bytes gives content that is at hand as a File.
func Bytes(content string) *File {
	return &File{io.NewSectionReader(strings.NewReader(content), 0, int64(len(content))), io.NopCloser(nil)}
}

// Add appends a file to an archive. Nothing but its name and content decides the bytes written.
func Add(archive *zip.Writer, name string, file *File) error {
	// With its checksum ahead of it, an entry can also be read by tools that do not seek.
	checksum := crc32.NewIEEE()
	if _, err := io.Copy(checksum, io.NewSectionReader(file, 0, file.Size())); err != nil {
		return err
	}
	header := &zip.FileHeader{
		Name: name, Method: zip.Store, CRC32: checksum.Sum32(), ReaderVersion: zipVersion, CreatorVersion: zipVersion,
		CompressedSize64: uint64(file.Size()), UncompressedSize64: uint64(file.Size()),
		ModifiedDate: firstDOSDay, // CreateRaw reads no other time
	}
	if utf8.ValidString(name) {
		header.Flags = flagUTF8
	}
	header.SetMode(0o644)
	out, err := archive.CreateRaw(header)
	if err == nil {
		_, err = io.CopyN(out, io.NewSectionReader(file, 0, file.Size()), file.Size())
	}
	return err
}
