package tree

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
)

type format int

const (
	noArchive format = iota
	zipFormat
	gzipFormat
	tarFormat
)

func formatOf(content io.ReaderAt) format {
	has := func(offset int64, magic string) bool {
		found := make([]byte, len(magic))
		_, err := content.ReadAt(found, offset)
		return err == nil && string(found) == magic
	}
	switch {
	case has(0, "PK\x03\x04"):
		return zipFormat
	case has(0, "\x1f\x8b"):
		return gzipFormat
	case has(257, "ustar"):
		return tarFormat
	}
	return noArchive
}

const (
	// indexLimit bounds what is read to learn an archive's names, and with that the memory that they take.
	indexLimit = 128 << 20
	// An archive, with any inside it, may unpack to freeBytes and mostExpansion times its size.
	freeBytes     = 64 << 20
	mostExpansion = 128
)

var errBomb = fmt.Errorf("it unpacks to over %d times its size; if you trust it, unpack it first", mostExpansion)

// unpacker keeps what it decompresses in one temporary file with no name, so that no name in an
// archive ever becomes a path, and nothing is left however the process ends.
type unpacker struct {
	scratch    *os.File
	used, room int64
	nameBytes  int
}

func newUnpacker(size int64) *unpacker { return &unpacker{room: freeBytes + mostExpansion*size} }

func (u *unpacker) keep(content io.Reader) (*io.SectionReader, error) {
	if u.scratch == nil {
		scratch, err := os.CreateTemp("", "assay-archive-")
		if err != nil {
			return nil, err
		}
		u.scratch = scratch
		if err := os.Remove(scratch.Name()); err != nil {
			return nil, err
		}
	}
	start := u.used
	size, err := io.Copy(u.scratch, io.LimitReader(content, u.room-u.used+1))
	u.used += size
	if u.used > u.room {
		return nil, errBomb
	}
	return io.NewSectionReader(u.scratch, start, size), err
}

func (u *unpacker) read(content *io.SectionReader) (*Archive, error) {
	archive := &Archive{map[string]entry{}}
	switch formatOf(content) {
	case zipFormat:
		return archive, u.readZip(archive, content)
	case gzipFormat:
		unzipped, err := gzip.NewReader(content)
		if err != nil {
			return nil, err
		}
		return archive, u.readTar(archive, unzipped)
	}
	return archive, u.readTar(archive, bufio.NewReader(content))
}

// add enters a file under its name, unless it is a folder or what macOS keeps about one.
func (u *unpacker) add(a *Archive, name string, mode fs.FileMode, load func() (*io.SectionReader, error)) (err error) {
	u.nameBytes += len(name)
	name = strings.TrimPrefix(name, "./")
	_, twice := a.entries[name]
	var found entry
	switch {
	case u.nameBytes > indexLimit || len(a.entries) == MaxFiles:
		return errCrowded
	case mode.IsDir() || strings.HasSuffix(name, "/") || strings.Contains("/"+name, "/__MACOSX/"):
		return nil
	case twice:
		return fmt.Errorf("it holds %.200q twice", name)
	case !ValidName(name):
		return fmt.Errorf("it holds %.200q, and %w", name, errOutside)
	case mode&fs.ModeSymlink != 0:
		found.unreadable = errLink
	case !mode.IsRegular():
		found.unreadable = errIrregular
	default:
		found.content, err = load()
		if err != nil {
			return fmt.Errorf("%.200q cannot be unpacked: %w", name, err)
		}
	}
	a.entries[name] = found
	return nil
}

// rationed is an archive of which only so much may be read.
type rationed struct {
	io.ReaderAt
	left int64
}

func (r *rationed) ReadAt(into []byte, offset int64) (int, error) {
	r.left -= int64(len(into))
	if r.left < 0 {
		return 0, errCrowded
	}
	return r.ReaderAt.ReadAt(into, offset)
}

func (u *unpacker) readZip(a *Archive, file *io.SectionReader) error {
	source := &rationed{file, indexLimit}
	index, err := zip.NewReader(source, file.Size())
	if errors.Is(err, zip.ErrFormat) {
		return errors.New("its index is damaged, or it is cut short")
	} else if err != nil {
		return err
	}
	source.left += file.Size()
	// Some tools of Windows part folders with backslashes. Elsewhere, a backslash is a letter of a name.
	slashed := slices.ContainsFunc(index.File, func(member *zip.File) bool {
		return strings.Contains(strings.TrimSuffix(member.Name, "/"), "/")
	})
	room := uint64(file.Size())
	for _, member := range index.File {
		if member.Flags&flagEncrypted != 0 || member.Method != zip.Store && member.Method != zip.Deflate {
			return errors.New("it is encrypted, or compressed otherwise than by deflate; unzip it and give the folder")
		}
		// Entries that share their bytes would make a small archive take for ever to hash.
		offset, err := member.DataOffset()
		size, stored := member.CompressedSize64, member.Method == zip.Store
		if err != nil || size > room || stored && size != member.UncompressedSize64 ||
			offset < 0 || offset > file.Size()-int64(size) {
			return fmt.Errorf("its index does not fit its content at %.200q", member.Name)
		}
		room -= size
		name := member.Name
		if !slashed {
			name = strings.ReplaceAll(name, `\`, "/")
		}
		err = u.add(a, name, member.Mode(), func() (*io.SectionReader, error) {
			if stored {
				return io.NewSectionReader(file, offset, int64(size)), nil
			}
			inflated, err := member.Open()
			if err != nil {
				return nil, err
			}
			defer inflated.Close()
			return u.keep(inflated)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (u *unpacker) readTar(a *Archive, stream io.Reader) error {
	// Headers and what is passed over count as well.
	limited := &io.LimitedReader{R: stream, N: u.room - u.used}
	members := tar.NewReader(limited)
	for {
		member, err := members.Next()
		if err == nil && member.Typeflag != tar.TypeXGlobalHeader {
			err = u.addTarMember(a, member, members)
		}
		switch {
		case limited.N == 0:
			return errBomb
		case errors.Is(err, io.EOF):
			_, err = io.Copy(io.Discard, limited) // gzip's checksum comes last
			return err
		case errors.Is(err, tar.ErrHeader) || errors.Is(err, io.ErrUnexpectedEOF):
			return errors.New("it is cut short or damaged, or is no tar file")
		case err != nil:
			return err
		}
	}
}

func (u *unpacker) addTarMember(a *Archive, member *tar.Header, content io.Reader) error {
	mode := member.FileInfo().Mode()
	// A hard link's content is not in its entry, and copies of it would cost the archive nothing.
	if member.Typeflag == tar.TypeLink {
		mode = fs.ModeIrregular
	}
	return u.add(a, member.Name, mode, func() (*io.SectionReader, error) { return u.keep(content) })
}
