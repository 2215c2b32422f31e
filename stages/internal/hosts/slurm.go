//go:build linux

package hosts

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"assay/internal/plan"
	"assay/stages/internal/measure/progress"
	"assay/stages/internal/provision"
	"assay/stages/internal/provision/process"
)

type node struct{ name, address string }

// job is a Slurm allocation.
type job struct {
	id     string
	nodes  []node
	queued *plan.Duration
}

// slurmLauncher asks Slurm for nodes, or takes them from the job that the runner is in, and reaches them with srun.
type slurmLauncher struct {
	options Options

	mutex    sync.Mutex
	releases []func() error // of its jobs
}

func (l *slurmLauncher) Launch(ctx context.Context, m *Machine) (Connection, error) {
	return dial(ctx, m, l.options, func(script string) []string {
		return append(m.host.Slurm.StepCommand(m.job, m.node), "sh", "-c", script)
	})
}

func (l *slurmLauncher) Release() (err error) {
	for _, release := range l.releases {
		err = errors.Join(err, release())
	}
	l.releases = nil
	return err
}

func (l *slurmLauncher) Allocate(ctx context.Context, machines []*Machine) error {
	firsts := slices.CompactFunc(slices.Clone(machines), func(a, b *Machine) bool { return a.host == b.host })
	around, err := surrounding(ctx)
	if err != nil {
		return err
	}
	get := func(ctx context.Context, _ int, first *Machine) (err error) {
		var j job
		var release func() error
		if around != nil {
			j, err = around.take(first.host.Slurm.Nodes)
		} else {
			j, release, err = enqueue(ctx, first.host, l.options.Agent.Supervisor, l.options.Agent.Progress)
			if release != nil {
				l.mutex.Lock()
				l.releases = append(l.releases, release)
				l.mutex.Unlock()
			}
		}
		if err != nil {
			return fmt.Errorf("host %s has no allocation: %w", first.host.Name, err)
		}
		for _, m := range machines {
			if m.host == first.host {
				n := j.nodes[m.index]
				m.node, m.job, m.queued, m.Address = n.name, j.id, j.queued, cmp.Or(m.Address, n.address)
			}
		}
		return nil
	}
	if around == nil {
		return Each(ctx, firsts, get)
	}
	for i, first := range firsts {
		if err := get(ctx, i, first); err != nil {
			return err
		}
	}
	return nil
}

// holder is what salloc runs. The allocation lasts as long as it does, and the supervisor ends both with the runner.
// USR1 ends it well, so that Slurm records the job as completed and not as cancelled.
var holder = []string{"sh", "-c", `sleep 2147483647 & trap 'kill $!; exit 0' USR1; ` +
	`echo assay-granted "$SLURM_JOB_ID" "$SLURM_JOB_NODELIST" $$; wait`}

var (
	pendingLine = regexp.MustCompile(`Pending job allocation (\d+)`)
	grantedLine = regexp.MustCompile(`^assay-granted (\d+) (\S+) (\d+)$`)
)

// sallocOutput shows each whole line to see, and keeps the end.
type sallocOutput struct {
	tail
	partial []byte
	see     func(line string)
}

func (o *sallocOutput) Write(data []byte) (int, error) {
	for line := range bytes.Lines(data) {
		o.partial = append(o.partial, line...)
		if bytes.HasSuffix(line, []byte("\n")) {
			o.see(strings.TrimSpace(string(o.partial)))
			o.partial = nil
		}
	}
	return o.tail.Write(data)
}

// releaseGrace is how long salloc has to give up its job.
const releaseGrace = 30 * time.Second

// enqueue waits in Slurm's queue for a host's nodes. Whatever comes of that, release gives up the job.
func enqueue(
	ctx context.Context, host *plan.Host, supervisor []string, teller progress.Teller,
) (j job, release func() error, err error) {
	granted, asked := make(chan []string, 1), time.Now()
	var announce sync.Once
	output := &sallocOutput{see: func(line string) {
		if pending := pendingLine.FindStringSubmatch(line); pending != nil {
			teller.Line("host %s: job %s is waiting in Slurm's queue", host.Name, pending[1])
			teller.Step("%s: job %s is waiting in Slurm's queue", host.Name, pending[1])
		} else if found := grantedLine.FindStringSubmatch(line); found != nil {
			announce.Do(func() { granted <- found })
		}
	}}
	tree, err := process.Start(process.Spec{
		Helper: supervisor, Command: append(host.AllocateCommand(), holder...), Env: provision.Environ(),
		Output: output,
	})
	if err != nil {
		// Not wrapped: a machine without Slurm is no mistake in the pipeline.
		return j, nil, errors.New(err.Error())
	}
	release = func() error { return tree.Stop(releaseGrace) }
	select {
	case <-ctx.Done():
		return j, release, context.Cause(ctx)
	case <-tree.Exited():
		return j, release, errors.New(cmp.Or(output.String(), "salloc ended"))
	case found := <-granted:
		j.id, j.queued = found[1], new(plan.Duration(time.Since(asked).Round(time.Millisecond)))
		j.nodes, err = describeNodes(ctx, found[2])
		release = func() error {
			if pid, _ := strconv.Atoi(found[3]); slices.Contains(tree.PIDs(), pid) &&
				syscall.Kill(pid, syscall.SIGUSR1) == nil {
				select {
				case <-tree.Exited():
				case <-time.After(lastWordsWait):
				}
			}
			return tree.Stop(releaseGrace)
		}
	}
	if err == nil && len(j.nodes) < host.Slurm.Nodes {
		err = fmt.Errorf("job %s has %d nodes, and the host needs %d", j.id, len(j.nodes), host.Slurm.Nodes)
	}
	if err == nil {
		teller.Line("host %s: job %s has its nodes, after %s in Slurm's queue", host.Name, j.id, j.queued)
	}
	return j, release, err
}

// surrounding gives the allocation that the runner was started in, if any. The runner's own node comes last.
func surrounding(ctx context.Context) (*job, error) {
	j := &job{id: os.Getenv("SLURM_JOB_ID")}
	if j.id == "" {
		return nil, nil
	}
	nodes, err := describeNodes(ctx, os.Getenv("SLURM_JOB_NODELIST"))
	if err != nil {
		return nil, fmt.Errorf("find the nodes of job %s, which this runs in: %w", j.id, err)
	}
	if own := slices.IndexFunc(nodes, func(n node) bool { return n.name == os.Getenv("SLURMD_NODENAME") }); own >= 0 {
		nodes = slices.Concat(nodes[:own], nodes[own+1:], nodes[own:own+1])
	}
	j.nodes = nodes
	return j, nil
}

// take sets some of a job's nodes aside.
func (j *job) take(count int) (job, error) {
	if count > len(j.nodes) {
		return job{}, fmt.Errorf("it needs %d of the nodes of job %s, which this runs in, and %d are left", count, j.id,
			len(j.nodes))
	}
	taken := job{id: j.id, nodes: j.nodes[:count]}
	j.nodes = j.nodes[count:]
	return taken, nil
}

var nodeField = regexp.MustCompile(`(?:^|\s)Node(Name|Addr)=(\S+)`)

// describeNodes spells out a list such as gpu[01-04].
func describeNodes(ctx context.Context, list string) (nodes []node, err error) {
	if list == "" {
		return nil, errors.New("SLURM_JOB_NODELIST is not set")
	}
	printed, err := exec.CommandContext(ctx, "scontrol", "--all", "--oneliner", "show", "node", list).CombinedOutput()
	if err != nil {
		return nil, fmt.Errorf("scontrol: %w: %s", err, bytes.TrimSpace(printed))
	}
	for _, field := range nodeField.FindAllStringSubmatch(string(printed), -1) {
		if field[1] == "Name" {
			nodes = append(nodes, node{field[2], field[2]})
		} else if len(nodes) > 0 {
			nodes[len(nodes)-1].address = field[2]
		}
	}
	return nodes, nil
}
