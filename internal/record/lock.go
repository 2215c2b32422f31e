package record

import (
	"fmt"
	"strings"
	"time"

	"assay/internal/plan"
)

// Lock pins a run's method. It is written before anything is measured.
type Lock struct {
	FormatVersion  int       `json:"format_version"`
	MetricsVersion int       `json:"metrics_version"`
	Created        time.Time `json:"created"`
	Tool           Tool      `json:"tool"`
	Machines       []Machine `json:"machines"` // the runner's first
	Programs       []Program `json:"programs,omitempty"`
	// RoundTrips has the first measurement of each way from a generator to a target on another machine.
	RoundTrips []RoundTrip `json:"round_trips,omitempty"`
	// Servers holds what OpenAI-style servers said of themselves, asked before the first window.
	Servers []ServerVersion `json:"servers,omitempty"`
	// Imported is set if the run was made from other tools' files. It then has no Machines.
	Imported bool `json:"imported,omitempty"`

	Labels Labels `json:"labels,omitempty"`

	// TextSeed makes the run's text differ from every other run's. Zero gives the text of releases before 0.2.
	TextSeed int64 `json:"text_seed,omitempty"`

	// Judged names, by measure, the metrics that a later run is judged on.
	Judged map[string][]string `json:"judged"`

	PlanSHA256 string     `json:"plan_sha256"`
	Plan       *plan.Plan `json:"plan"`
}

// Tool is the build of assay that ran the campaign: its load generator and its engines.
type Tool struct {
	Version string `json:"version"`
	Go      string `json:"go"`
	SHA256  string `json:"sha256"`
}

// LocalHost names the runner's own machine.
const LocalHost = plan.Local

// The roles of a machine.
const (
	RoleRunner    = "runner"
	RoleGenerator = "load generator"
	RoleServer    = "server"
)

// Machine describes a computer that took part.
type Machine struct {
	Name        string   `json:"name"`
	Roles       []string `json:"roles"`
	OS          string   `json:"os"`
	Kernel      string   `json:"kernel"`
	Arch        string   `json:"arch"`
	CPU         string   `json:"cpu"`
	Cores       int      `json:"cores"`
	MemoryBytes int64    `json:"memory_bytes"`

	// Provisions names the servers that run here, in a run with hosts.
	Provisions []string `json:"provisions,omitempty"`
	// Host is the block that the machine belongs to, and Reach how it was reached. Both are empty for the runner's.
	Host    string `json:"host,omitempty"`
	Reach   string `json:"reach,omitempty"`
	Address string `json:"address,omitempty"` // where the other machines reached its servers
	// Node and Job are Slurm's, and Queued is how long the job waited for its nodes.
	// It is nil in an allocation that was there already.
	Node   string         `json:"node,omitempty"`
	Job    string         `json:"job,omitempty"`
	Queued *plan.Duration `json:"queued,omitempty"`

	Driver string `json:"driver,omitempty"`
	GPUs   []Card `json:"gpus,omitempty"`   // those that the plan uses
	NoGPU  string `json:"no_gpu,omitempty"` // why there are none

	Conditions Conditions `json:"conditions,omitempty"`
}

// Card describes a GPU. What its driver does not tell is left out.
type Card struct {
	UUID        string  `json:"uuid"`
	Name        string  `json:"name"`
	MemoryMiB   int64   `json:"memory_mib,omitempty"`
	MaxSMMHz    int     `json:"max_sm_mhz,omitempty"`
	PowerLimitW float64 `json:"power_limit_w,omitempty"`
}

// Program pins what a process provision executes, the tool of a command request, a container's image,
// or the model of an engine.
type Program struct {
	Provision string `json:"provision,omitempty"`
	Measure   string `json:"measure,omitempty"` // of a command request
	// Host is the host block on whose machines its files lie, or empty for the runner's.
	Host string `json:"host,omitempty"`
	// Model is an engine's model setting as the plan has it. Such a program has no Binary, and its Files are those that
	// the engine reads, by their names in the model's folder. Commit is set if the model came from Hugging Face.
	Model  string `json:"model,omitempty"`
	Commit string `json:"commit,omitempty"`
	// Image is a container's, as the plan has it. Digest is its manifest's or, if it came from no registry, its id.
	// Such a program has no Binary, and its Version is the runtime's.
	Image   string       `json:"image,omitempty"`
	Digest  string       `json:"digest,omitempty"`
	Binary  HashedFile   `json:"binary,omitzero"`
	Version string       `json:"version,omitempty"` // what its version_command printed
	Files   []HashedFile `json:"files,omitempty"`   // its hash_files
}

// Commits gives the Plan.Commits with which a plan serves the models and images that the lock pinned.
func (l *Lock) Commits() map[string]string {
	commits := map[string]string{}
	for _, program := range l.Programs {
		if program.Commit != "" {
			commits[program.Model] = program.Commit
		}
		if program.Digest != "" {
			commits[plan.ImageKey(program.Provision, program.Image)] = program.Digest
		}
	}
	return commits
}

// ServerVersion is a server's own account of what it is.
type ServerVersion struct {
	Provision string `json:"provision"`
	Index     int    `json:"index"` // in Plan.Provisions
	Software  string `json:"software,omitempty"`
	Version   string `json:"version,omitempty"`
	Model     string `json:"model,omitempty"` // the first that it lists
}

func (v ServerVersion) String() string {
	return fmt.Sprintf("%q serving %q", strings.TrimSpace(v.Software+" "+v.Version), v.Model)
}

// HashedFile identifies a file by content.
type HashedFile struct {
	Path   string `json:"path"`
	SHA256 string `json:"sha256"`
	Bytes  int64  `json:"bytes,omitempty"` // lets a rerun pass over files of other sizes
}
