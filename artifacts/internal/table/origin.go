package table

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/samber/lo"

	"assay/artifacts/internal/arrowio"
	"assay/internal/record"
)

// Origin fills the columns that every table starts with.
type Origin struct {
	Attempt int
	// Host and Clock are those of a row that names no host. Others are the hosts that a row may name.
	Host, Clock string
	Others      []string
}

// OriginOf gives the origin of an attempt's rows.
func OriginOf(attempt *record.Attempt) Origin {
	o := Origin{Attempt: attempt.ID, Host: attempt.Host, Clock: attempt.Clock}
	for _, participant := range attempt.Hosts {
		if participant.Name != attempt.Host {
			o.Others = append(o.Others, participant.Name)
		}
	}
	return o
}

var (
	hostField    = arrow.Field{Name: "host", Type: labelType}
	originFields = []arrow.Field{{Name: "attempt_id", Type: int64Type}, hostField, {Name: "clock", Type: labelType}}
)

func (o Origin) hosts() []string { return append([]string{o.Host}, o.Others...) }

func (o Origin) clocks() []string {
	clocks := []string{o.Clock}
	for _, host := range o.Others {
		clocks = append(clocks, o.Clock+"@"+host)
	}
	return clocks
}

// hosted makes a table whose rows name their hosts.
func (t Table[R]) hosted(host func(*R) *string) Table[R] {
	t.host = host
	return t
}

// columns gives the origin of that many rows. named is their host column, or nil if they have none.
func (o Origin) columns(rows int, named *array.Dictionary) ([]arrow.Array, error) {
	indices := make([]byte, rows)
	if named != nil {
		names, own := unpack(named.Dictionary()).([]string), named.Indices().(*array.Int8).Int8Values()
		places := make([]byte, len(names))
		for i, name := range names[1:] {
			place := slices.Index(o.hosts(), name)
			if place < 0 || place >= math.MaxInt8 {
				return nil, fmt.Errorf("a row names the host %q, which took no part in the attempt", name)
			}
			places[1+i] = byte(place)
		}
		for i := 0; len(names) > 1 && i < rows; i++ {
			indices[i] = places[own[i]]
		}
	}
	return []arrow.Array{
		array.MakeFromData(fixed(int64Type, slices.Repeat([]int64{int64(o.Attempt)}, rows), nil, 0)),
		labels(o.hosts(), indices), labels(o.clocks(), indices),
	}, nil
}

// withHost adds the host to the columns that are read, or spooled. Its first label stands for no name.
func (t Table[R]) withHost() Table[R] {
	if t.host == nil {
		return t
	}
	t.columns = append(slices.Clip(t.columns), column[R]{
		field: hostField,
		encode: func(rows []R) arrow.Array {
			names, indices := []string{""}, make([]byte, len(rows))
			for i := range rows {
				if host := *t.host(&rows[i]); host != "" {
					at := slices.Index(names, host)
					if at < 0 {
						at, names = len(names), append(names, host)
					}
					indices[i] = byte(at)
				}
			}
			return labels(names, indices)
		},
		decode: func(stored arrow.Array) func(piece[R]) {
			known, indices := mustLabels(stored)
			if known.Len() == 1 {
				return func(p piece[R]) { fill(p.rows, t.host, "") }
			}
			names := unpack(known).([]string)
			names[0] = ""
			hosts := lo.Map(indices, func(index byte, _ int) string { return names[index] })
			return func(p piece[R]) { scatter(p, t.host, hosts) }
		},
	})
	return t
}

// Check reports whether every row of a file has this origin. If whole is set, it unpacks the other columns too.
func (o Origin) Check(source File, whole bool) error {
	file, err := arrowio.Open(source)
	if err != nil {
		return err
	}
	places, err := locate(originFields, file.Fields())
	if err != nil {
		return err
	}
	for i := 0; whole && i < len(file.Fields()); i++ {
		places = append(places, i)
	}
	return eachBatch(file, places, false, func(batch *arrowio.Batch) error {
		return o.check(batch.Columns[places[0]].(*array.Int64), batch.Columns[places[1]], batch.Columns[places[2]])
	})
}

func (o Origin) check(attempts *array.Int64, hosts, clocks arrow.Array) error {
	ids := attempts.Int64Values()
	// All are the same if each is as the next.
	if attempts.NullN() > 0 || len(ids) > 0 &&
		(ids[0] != int64(o.Attempt) || !bytes.Equal(arrow.GetBytes(ids[1:]), arrow.GetBytes(ids[:len(ids)-1]))) {
		return errors.New("some of its rows name another attempt")
	}
	hostNames, hostIndices, hostsOK := labelsOf(hosts)
	clockNames, clockIndices, clocksOK := labelsOf(clocks)
	if !hostsOK || !clocksOK || hosts.NullN()+clocks.NullN() > 0 || !bytes.Equal(hostIndices, clockIndices) ||
		!isStartOf(hostNames, o.hosts()) || !isStartOf(clockNames, o.clocks()) {
		return errors.New("some of its rows name another host or clock")
	}
	return nil
}
