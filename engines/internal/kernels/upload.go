package kernels

import (
	"context"
	"runtime"

	"golang.org/x/sync/errgroup"

	"assay/engines/internal/cuda"
	"assay/engines/internal/weights"
)

// An upload holds at most maxUploaders buffers, each of about uploadBytes.
const (
	maxUploaders = 32
	uploadBytes  = 2 << 20
)

// Upload lays out a model's weights in an Arena, and then sends them.
type Upload struct {
	*Arena
	Format   weights.Format
	matrices []pendingMatrix
	vectors  []pendingVector
}

type pendingMatrix struct {
	Matrix
	source
}

type pendingVector struct {
	at     cuda.Pointer
	values []float32
	scale  float32
}

// Stack places matrices of equal width one below another.
func (u *Upload) Stack(parts ...weights.Matrix) Matrix {
	rows := 0
	for _, part := range parts {
		n, _ := part.Size()
		rows += n
	}
	return u.place(source{parts: parts}, rows)
}

// Gated places an MLP's gate and up matrices for the finishes GatedSiLU and GatedGELU, whose output is then Padded.
func (u *Upload) Gated(gate, up weights.Matrix) Matrix {
	rows, _ := gate.Size()
	return u.place(source{parts: []weights.Matrix{gate, up}, alternate: true}, 2*Padded(rows))
}

func (u *Upload) place(s source, rows int) Matrix {
	m := Matrix{Rows: rows, Splits: 1, InputScale: 1}
	_, m.Columns = s.parts[0].Size()
	m.Bytes = CeilDiv(rows, tile) * m.columnTiles() * tileBytes(u.Format)
	m.At = u.Take(m.Bytes)
	u.matrices = append(u.matrices, pendingMatrix{m, s})
	return m
}

// Vector places values times scale. No values give a null pointer.
func (u *Upload) Vector(values []float32, scale float32) cuda.Pointer {
	if len(values) == 0 {
		return 0
	}
	at := u.Floats(1, len(values))
	u.vectors = append(u.vectors, pendingVector{at, values, scale})
	return at
}

// Send converts and copies all that was placed, in parallel.
func (u *Upload) Send(ctx context.Context, gpu *cuda.Context) error {
	group, failed := errgroup.WithContext(ctx)
	group.SetLimit(min(maxUploaders, runtime.GOMAXPROCS(0)+1))
	for _, m := range u.matrices {
		strip := m.columnTiles() * tileBytes(u.Format)
		step := max(1, uploadBytes/strip) * strip
		for at := 0; at < m.Bytes && failed.Err() == nil; at += step {
			group.Go(func() error {
				packed := make([]byte, min(step, m.Bytes-at))
				if err := m.pack(u.Format, at/strip*tile, packed); err != nil {
					return err
				}
				return gpu.CopyIn(m.At.Add(at), packed)
			})
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for _, v := range u.vectors {
		padded := make([]float32, Padded(len(v.values)))
		for i, value := range v.values {
			padded[i] = value * v.scale
		}
		if err := gpu.CopyIn(v.at, Bytes(padded)); err != nil {
			return err
		}
	}
	u.matrices, u.vectors = nil, nil
	return context.Cause(ctx)
}
