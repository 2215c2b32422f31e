package importers

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"assay/internal/metric"
	"assay/internal/printout"
	"assay/internal/record"
)

// smiRow matches a row of a log with no header:
// it has nvidia-smi's timestamp or units, or only numbers parted as it parts them.
var smiRow = regexp.MustCompile(`(^|, ?)(\d{4}/\d\d/\d\d \d\d:\d\d:\d\d\.\d{3}|[0-9.]+ ` +
	`(MiB|MHz|W|%)|GPU-[0-9a-f-]{36})(,|$)|^[0-9.]+(, [0-9.]+)+$`)

// smiLog is a log of nvidia-smi --query-gpu, as far as it has been read.
type smiLog struct {
	*Result
	header *smiHeader
	gpus   int

	rows    int
	first   time.Time
	gaps    []time.Duration  // between rows, if they do not name their cards
	latest  map[string]int64 // the time of each card's last row
	models  map[string]bool
	ceiling float64
}

// titleLines is how far down a header is looked for.
const titleLines = 50

func readSMI(text string, options Options) ([]*Result, error) {
	log := &smiLog{gpus: options.GPUs, latest: map[string]int64{}, models: map[string]bool{}}
	lastLine := strings.Count(text, "\n") + 1 // it has no end, so the log may have been cut in it
	var unended string
	for number, line := range printout.Lines(text) {
		if isBlankRow(line) || strings.HasPrefix(line, "#") || strings.HasPrefix(line, "```") {
			continue
		}
		if log.header == nil && (number > titleLines || documentStart.MatchString(line) || line == "{" || line == "[") {
			return nil, nil
		}
		isRow, err := log.findHeader(number, line, options.Columns)
		if isRow {
			if number == lastLine && log.rows > 0 && cutShort(line, unended, log.header.comma) {
				log.Notes = append(log.Notes, "The log's last row seems cut short, and is left out.")
				break
			}
			err, unended = log.addRow(line), line
		}
		if err != nil {
			return nil, atLine(number, err)
		}
	}
	if log.header == nil {
		return nil, nil
	}
	return []*Result{log.Result}, log.finish()
}

// cutShort reports whether a row with no line end may lack its end, going by the row before.
func cutShort(line, before string, comma byte) bool {
	cells, whole := splitRow(line, comma), splitRow(before, comma)
	last, wholeLast := cells[len(cells)-1], whole[len(whole)-1]
	if len(cells) < len(whole) {
		return true
	}
	if _, unit, hasUnit := strings.Cut(wholeLast, " "); hasUnit {
		return !strings.HasSuffix(last, unit) && !strings.HasSuffix(last, "]")
	}
	return len(last) < len(wholeLast)
}

// findHeader takes a header wherever one comes, since a loop around nvidia-smi prints it before every row.
func (l *smiLog) findHeader(number int, line string, columns []string) (isRow bool, err error) {
	start := func(header *smiHeader) {
		l.header = header
		if l.Result == nil {
			l.Result = newResult(NvidiaSMI, number)
		}
	}
	if l.header == nil || !strings.ContainsAny(line, "0123456789") || strings.Contains(line, "timestamp") {
		header := newSMIHeader(splitRow(line, separator(line)), separator(line))
		if header.hasReadings() && !strings.Contains(line, "--query-gpu") {
			start(header)
			return false, nil
		}
	}
	switch {
	case l.header != nil:
		return true, nil
	case len(columns) > 0 && len(splitRow(line, separator(line))) == len(columns) &&
		strings.ContainsAny(line, "0123456789") && !strings.Contains(line, "--query-gpu"):
		start(newSMIHeader(columns, separator(line)))
		if !l.header.hasReadings() {
			return false, errors.New(
				"--columns names none that assay reads, such as clocks.sm, temperature.gpu or power.draw")
		}
		return true, nil
	case smiRow.MatchString(line):
		return false, needsColumns(splitRow(line, ','), columns)
	}
	return false, nil
}

func needsColumns(cells, given []string) error {
	if len(given) > 0 {
		return fmt.Errorf("the row has %d cells, and --columns names %d", len(cells), len(given))
	}
	return fmt.Errorf(
		"this looks like a log of nvidia-smi with no header, so the meaning of its %d columns is not recorded; "+
			"name them in order with --columns, as they were given to --query-gpu, "+
			"for example --columns timestamp,clocks.sm,temperature.gpu,power.draw", len(cells))
}

const (
	mostCards = 256
	// anyCard starts the name of a card whose UUID the log lacks.
	anyCard = "GPU "
)

func (l *smiLog) addRow(line string) error {
	h := l.header
	cells := splitRow(line, h.comma)
	if h.comma == '\t' { // trimming the line took its last empty cells
		cells = append(cells, make([]string, max(0, len(h.names)-len(cells)))...)
	}
	cells, fits := fitRow(cells, len(h.names))
	if !fits {
		return fmt.Errorf("the row has %d cells, and the log has %d columns", len(cells), len(h.names))
	}
	card := harmless(h.cell(cells, "uuid", "gpu_uuid"))
	place := harmless(cmp.Or(h.cell(cells, "index"), h.cell(cells, "pci.bus_id", "gpu_bus_id")))
	named := card+place != ""
	if !named {
		place = fmt.Sprint(l.rows % max(1, l.gpus))
	}
	if !strings.HasPrefix(card, "GPU-") && !strings.HasPrefix(card, "MIG-") {
		card = anyCard + cmp.Or(place, card)
	}
	now, err := l.timeOf(cells, card, named)
	if err != nil {
		return err
	}
	l.latest[card], l.rows = now, l.rows+1
	if model := harmless(h.cell(cells, "name", "gpu_name")); model != "" {
		l.models[model] = true
	}
	if len(l.latest) > mostCards || len(l.models) > mostCards {
		return fmt.Errorf("the log names more than %d cards; is a column misnamed?", mostCards)
	}
	if i := h.find(maxClock.columns...); i >= 0 {
		value, _, _ := maxClock.read(cells[i], h.units[i])
		l.ceiling = max(l.ceiling, value)
	}
	return l.addSamples(cells, card, now)
}

// timeOf gives a row's time from the log's start. In a log with no times, it counts the card's rows.
func (l *smiLog) timeOf(cells []string, card string, named bool) (int64, error) {
	before, seen := l.latest[card]
	column := l.header.find("timestamp")
	if column < 0 {
		if seen {
			before++
		}
		return before, nil
	}
	stamp, err := parseTimestamp(cells[column])
	if err != nil {
		return 0, err
	}
	if l.rows == 0 {
		l.first = stamp
	}
	now := stamp.Sub(l.first)
	if now.Abs() > 10*365*24*time.Hour {
		return 0, errors.New("timestamp is years from the first row's")
	}
	if !named && seen && l.gpus == 0 {
		l.gaps = append(l.gaps, (now - time.Duration(before)).Abs())
	}
	return int64(now), nil
}

func (l *smiLog) addSamples(cells []string, card string, now int64) error {
	for _, g := range gauges {
		if i := l.header.find(g.columns...); i >= 0 {
			value, missing, err := g.read(cells[i], l.header.units[i])
			if err != nil {
				return fmt.Errorf("column %d, %s, %w", i+1, l.header.names[i], err)
			}
			l.Samples = append(l.Samples,
				record.Sample{Time: now, Device: card, Field: g.field, Value: value, Missing: missing})
		}
	}
	events, err := l.header.clockEvents(cells)
	events.Time, events.Device = now, card
	if events.Field != "" {
		l.Samples = append(l.Samples, events)
	}
	if len(l.Samples) > MaxSamples {
		return fmt.Errorf("the log holds more than %d readings; cut it to the time of the benchmark", MaxSamples)
	}
	return err
}

// comesInBursts reports whether rows follow each other as those of several cards do:
// at once, and then after the interval.
func (l *smiLog) comesInBursts() bool {
	if len(l.gaps) < 3 {
		return false
	}
	slices.Sort(l.gaps)
	short, long := l.gaps[len(l.gaps)*2/5], l.gaps[len(l.gaps)*19/20]
	return short < 100*time.Millisecond && short*5 < long
}

func (l *smiLog) finish() error {
	switch {
	case len(l.Samples) == 0:
		return errorAt(l.Line, "the log of nvidia-smi has a header and no readings")
	case l.comesInBursts(), len(l.models) > len(l.latest):
		return errors.New("its rows seem to come from several cards, and no index or uuid column says which; " +
			"give their number with --gpus")
	}
	start := slices.MinFunc(l.Samples, func(a, b record.Sample) int { return cmp.Compare(a.Time, b.Time) }).Time
	for i := range l.Samples {
		l.Samples[i].Time -= start
		l.Window = max(l.Window, time.Duration(l.Samples[i].Time))
	}
	switch {
	case l.header.find("timestamp") < 0:
		l.lack(metric.WindowS, "timestamp", "the log has no timestamps")
	case l.Window == 0:
		l.lack(metric.WindowS, "timestamp", "the log covers a single moment")
	default:
		l.add(metric.WindowS, "timestamp", l.Window.Seconds())
	}
	l.explainAbsences()
	cards := slices.Sorted(maps.Keys(l.latest))
	l.stateText("device", strings.Join(slices.Sorted(maps.Keys(l.models)), ", "))
	l.stateNumber("gpus", float64(len(cards)))
	l.stateNumber("max_sm_mhz", l.ceiling)
	l.keepPrivate(cards...)
	l.Notes = append(l.Notes,
		"The figures of an nvidia-smi log cover all its cards and its whole length, idle ones and idle time included.")
	return nil
}

// explainAbsences gives each card a missing sample of every field that the log has no column for.
func (l *smiLog) explainAbsences() {
	columns := map[string]string{
		record.FieldClockEvents:      "the log has no column " + reasonsPrefix + "active",
		record.FieldEnergyJ:          "a log of nvidia-smi has no energy counter",
		record.FieldForeignProcesses: "a log of nvidia-smi does not list processes",
	}
	for _, g := range gauges {
		columns[g.field] = "the log has no column " + g.columns[0]
	}
	for _, sample := range l.Samples {
		delete(columns, sample.Field)
	}
	for _, card := range slices.Sorted(maps.Keys(l.latest)) {
		for _, field := range slices.Sorted(maps.Keys(columns)) {
			l.Samples = append(l.Samples, record.Sample{Device: card, Field: field, Missing: columns[field]})
		}
	}
}
