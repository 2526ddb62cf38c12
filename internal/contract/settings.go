package contract

import "time"

// Settings are a run's choices, fixed when it starts. They hold no secret.
type Settings struct {
	Model    string           `json:"model"`
	Escalate string           `json:"escalate,omitempty"`
	Protocol Protocol         `json:"protocol,omitempty"`
	Window   int              `json:"context_window,omitempty"`
	Prices   map[string]Price `json:"prices,omitempty"`
	// MaxReplyTokens includes reasoning. Zero leaves it to ModelFacts.
	MaxReplyTokens int `json:"max_reply_tokens,omitempty"`

	// Agents each get a head. With none, every head is hydra's own search.
	Agents []Agent `json:"agents,omitempty"`

	// Search says whether samples come before a conversation, and Good names a commit at which Test passed.
	Search string `json:"search,omitempty"`
	Good   string `json:"good,omitempty"`

	Test            string        `json:"test,omitempty"`
	Suite           string        `json:"suite,omitempty"`
	AllowTestChange []string      `json:"allow_test_change,omitempty"`
	TrustExitCode   bool          `json:"trust_exit_code,omitempty"`
	CommandTimeout  time.Duration `json:"command_timeout"`
	SuiteTimeout    time.Duration `json:"suite_timeout"`
	TestTimeout     time.Duration `json:"test_timeout"`

	// Formatter and Linter take the place of those that are detected.
	Formatter string `json:"formatter,omitempty"`
	Linter    string `json:"linter,omitempty"`

	Sandbox string `json:"sandbox,omitempty"`
	Image   string `json:"image,omitempty"`
	Memory  int64  `json:"memory,omitempty"`
	Disk    int64  `json:"disk,omitempty"`
	// Paths are the folders that the run is limited to.
	Paths []string `json:"paths,omitempty"`

	Setup               string   `json:"setup,omitempty"`
	Build               string   `json:"build,omitempty"`
	Env                 []string `json:"env,omitempty"`
	Services            []string `json:"services,omitempty"`
	SystemPackages      []string `json:"system_packages,omitempty"`
	Offline             bool     `json:"offline,omitempty"`
	AllowHosts          []string `json:"allow_host,omitempty"`
	RegistryCredentials bool     `json:"registry_credentials,omitempty"`
	// Secrets are the names of variables, never their values.
	Secrets []string `json:"secrets,omitempty"`
	Warm    int      `json:"warm,omitempty"`

	App App `json:"app,omitzero"`

	Budget       Budget `json:"budget"`
	Reaper       Reaper `json:"reaper"`
	Heads        int    `json:"heads"`
	Approve      string `json:"approve"`
	Apply        bool   `json:"apply,omitempty"`
	HistoryLimit int    `json:"history_limit"`
}

// Protocol is how a model acts: by tool calls, or by blocks in its text.
type Protocol string

// The protocols.
const (
	ProtocolTools Protocol = "tools"
	ProtocolText  Protocol = "text"
)

// When a run waits for a person.
const (
	ApproveNone  = "none"
	ApproveFinal = "final"
	ApproveEach  = "each"
)

// Price is in US dollars per million tokens. Cached tokens cost the input price unless theirs is set.
type Price struct {
	Input      float64  `json:"input"`
	Output     float64  `json:"output"`
	CacheRead  *float64 `json:"cache_read,omitempty"`
	CacheWrite *float64 `json:"cache_write,omitempty"`
}

// Budget holds a run's hard stops. Cost is zero when no model costs money.
type Budget struct {
	Attempts int           `json:"attempts"`
	Steps    int           `json:"steps"`
	Tokens   int           `json:"tokens"`
	Cost     float64       `json:"cost_usd"`
	Time     time.Duration `json:"time_ns"`
}

// Spend is what a run has used. Time is the sum of its steps, so waiting is free.
type Spend struct {
	Steps     int           `json:"steps"`
	Tokens    int           `json:"tokens"`
	Estimated bool          `json:"tokens_estimated,omitempty"`
	Cost      float64       `json:"cost_usd"`
	Time      time.Duration `json:"time_ns"`
	// CostUnknown says that a model's price is not known. Cost is then what it would be at the highest known price.
	CostUnknown bool `json:"cost_unknown,omitempty"`
	// Written is the tokens of the model's replies, and Writing the time that they took.
	Written int           `json:"tokens_written,omitempty"`
	Writing time.Duration `json:"writing_ns,omitempty"`
}

// Reaper tunes the convergence score: Alpha·patches + Beta·commands + Gamma·errors over Window tries.
type Reaper struct {
	Enabled   bool    `json:"enabled"`
	Alpha     float64 `json:"alpha"`
	Beta      float64 `json:"beta"`
	Gamma     float64 `json:"gamma"`
	Threshold float64 `json:"threshold"`
	Window    int     `json:"window"`
}

// ModelFacts is what a model's server said of it when the run began.
type ModelFacts struct {
	Protocol  Protocol `json:"protocol"`
	Window    int      `json:"window"`
	MaxOutput int      `json:"max_output"`
	// Reasons lets a reply take all of the window that its prompt leaves.
	Reasons bool `json:"reasons,omitempty"`
	// Small is set for a model of fewer than 20 billion parameters, or a local one of unknown size.
	Small bool `json:"small,omitempty"`
	// Price is from the built-in list, unless the settings have one. With PriceUnknown it is the list's highest.
	Price        Price `json:"price,omitzero"`
	PriceUnknown bool  `json:"price_unknown,omitempty"`
}
