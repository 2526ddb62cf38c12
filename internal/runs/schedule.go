package runs

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"
	_ "time/tzdata" // the engine has an empty environment, and a slim machine no zones

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"hydranet/internal/contract"
	"hydranet/internal/disk"
	"hydranet/internal/fault"
	"hydranet/internal/runs/store"
)

// Schedules keeps the batches that start by themselves.
type Schedules struct{ *Base }

// Timing says when a schedule starts its batch.
type Timing struct {
	Cron string `json:"cron"`
	Zone string `json:"time_zone"`
	// Late is how long after its time a batch may still start. After that it counts as missed.
	Late time.Duration `json:"late_ns"`
}

// scheduleRecord is the home's own note of a schedule. Temporal keeps a cron expression only as calendars, and lists
// a new schedule late.
type scheduleRecord struct {
	Version int    `json:"version"`
	Name    string `json:"name"`
	File    string `json:"file"`
	Timing
}

// Schedule is a batch that starts by itself.
type Schedule struct {
	scheduleRecord
	Paused  bool      `json:"paused"`
	Running bool      `json:"running"`
	Next    time.Time `json:"next,omitzero"`
	Started int       `json:"started"`
	// Missed counts the times when no engine was up, and Skipped those when the batch before had not ended.
	Missed  int `json:"missed"`
	Skipped int `json:"skipped"`
}

var scheduleName = regexp.MustCompile(`^\w[\w.-]{0,63}$`)

func (s Schedules) path(name string) string {
	return filepath.Join(s.Home.Dir, string(store.ScheduleNames), name+".json")
}

func (s Schedules) id(name string) string { return "hydra-" + name + "-" + s.Home.ID }

// Create has Temporal start a batch of request at the given times, never two at once.
func (s Schedules) Create(ctx context.Context, name, file string, timing Timing, request json.RawMessage) error {
	if !scheduleName.MatchString(name) {
		return fault.New("a schedule cannot be named %q", name).Remedy("use up to 64 letters, digits, dots and hyphens")
	}
	timing.Zone = cmp.Or(timing.Zone, s.localZone())
	if _, err := time.LoadLocation(timing.Zone); err != nil || timing.Zone == "Local" {
		return fault.New("there is no time zone %q", timing.Zone).Remedy("use a name such as UTC or Europe/Berlin")
	}
	if _, err := s.Describe(ctx, name); err == nil {
		return fault.New("there is a schedule named %s already", name).Remedy("choose another name, or delete that one first")
	}
	conn, err := s.Engine(ctx)
	if err != nil {
		return err
	}
	record, err := json.Marshal(scheduleRecord{1, name, file, timing})
	if err = errors.Join(err, disk.Write(s.path(name), record)); err != nil {
		return err
	}
	_, err = conn.ScheduleClient().Create(ctx, client.ScheduleOptions{
		ID: s.id(name), Spec: client.ScheduleSpec{CronExpressions: []string{timing.Cron}, TimeZoneName: timing.Zone},
		Overlap: enumspb.SCHEDULE_OVERLAP_POLICY_SKIP, CatchupWindow: timing.Late,
		Action: &client.ScheduleWorkflowAction{
			ID: contract.BatchWorkflowID(name), Workflow: contract.BatchWorkflow, TaskQueue: contract.ScheduleQueue(s.Home.ID),
			Args: []any{contract.BatchInput{Version: contract.Version, Request: request}},
		},
	})
	if refused, is := errors.AsType[*serviceerror.InvalidArgument](err); is {
		_ = os.Remove(s.path(name))
		return fault.New("--cron %q is refused: %s", timing.Cron, refused.Message).Remedy(`give minute, hour, day, month and weekday, as in "0 2 * * *", or @daily`)
	} else if errors.Is(err, temporal.ErrScheduleAlreadyRunning) {
		return fault.New("Temporal has a schedule named %s already", name).Remedy("delete it with `hydra schedule delete %s`", name)
	}
	return err
}

func (s Schedules) open(ctx context.Context, name string) (record scheduleRecord, _ client.ScheduleHandle, err error) {
	if !scheduleName.MatchString(name) || store.ReadVersioned(s.path(name), &record) != nil {
		return record, nil, fault.New("there is no schedule %q", name).Remedy("`hydra schedule list` shows them")
	}
	conn, err := s.Engine(ctx)
	if err != nil {
		return record, nil, err
	}
	return record, conn.ScheduleClient().GetHandle(ctx, s.id(name)), nil
}

// Describe says how one stands.
func (s Schedules) Describe(ctx context.Context, name string) (Schedule, error) {
	record, handle, err := s.open(ctx, name)
	if err != nil {
		return Schedule{}, err
	}
	described, err := handle.Describe(ctx)
	if isNotFound(err) {
		return Schedule{}, fault.New("this Temporal server has no schedule %s", name).
			Remedy("if HYDRA_TEMPORAL_ADDRESS has changed, set it back; if the server's database was lost, delete the schedule and create it again")
	} else if err != nil {
		return Schedule{}, err
	}
	info := described.Info
	schedule := Schedule{
		scheduleRecord: record, Paused: described.Schedule.State.Paused, Running: len(info.RunningWorkflows) > 0,
		Started: info.NumActions, Missed: info.NumActionsMissedCatchupWindow, Skipped: info.NumActionsSkippedOverlap,
	}
	if len(info.NextActionTimes) > 0 && !schedule.Paused {
		schedule.Next = info.NextActionTimes[0]
	}
	return schedule, nil
}

// Names lists the home's schedules.
func (s Schedules) Names() []string {
	entries, _ := os.ReadDir(filepath.Dir(s.path("any")))
	var names []string
	for _, entry := range entries {
		if name, is := strings.CutSuffix(entry.Name(), ".json"); is && scheduleName.MatchString(name) {
			names = append(names, name)
		}
	}
	return names
}

// List returns the home's schedules. One that cannot be read hides no other.
func (s Schedules) List(ctx context.Context, leftOut func(name string, err error)) []Schedule {
	listed := []Schedule{}
	for _, name := range s.Names() {
		if schedule, err := s.Describe(ctx, name); err != nil {
			leftOut(name, err)
		} else {
			listed = append(listed, schedule)
		}
	}
	return listed
}

// localZone names this machine's time zone, or UTC if it has no name.
func (s Schedules) localZone() string {
	link, _ := os.Readlink("/etc/localtime")
	_, name, _ := strings.Cut(link, "zoneinfo/")
	name = cmp.Or(strings.TrimPrefix(s.Getenv("TZ"), ":"), name)
	if _, err := time.LoadLocation(name); err != nil || name == "" {
		return "UTC"
	}
	return name
}

// Pause starts no further batch, or undoes that. One that runs goes on.
func (s Schedules) Pause(ctx context.Context, name string, paused bool) error {
	_, handle, err := s.open(ctx, name)
	if err != nil {
		return err
	}
	if paused {
		return handle.Pause(ctx, client.SchedulePauseOptions{})
	}
	return handle.Unpause(ctx, client.ScheduleUnpauseOptions{})
}

// Trigger starts a batch now, unless one of the schedule's runs.
func (s Schedules) Trigger(ctx context.Context, name string) error {
	schedule, err := s.Describe(ctx, name)
	if err != nil {
		return err
	}
	if schedule.Running {
		return fault.New("a batch of %s has not ended yet, and two never overlap", name).Remedy("`hydra batch list` shows it once `hydra serve` has begun it")
	}
	_, handle, err := s.open(ctx, name)
	if err != nil {
		return err
	}
	return handle.Trigger(ctx, client.ScheduleTriggerOptions{})
}

// Delete leaves its batches and their reports.
func (s Schedules) Delete(ctx context.Context, name string) error {
	_, handle, err := s.open(ctx, name)
	if err != nil {
		return err
	}
	if err := handle.Delete(ctx); err != nil && !isNotFound(err) {
		return err
	}
	return os.Remove(s.path(name))
}
