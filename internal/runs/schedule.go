package runs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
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
	"hydranet/internal/runs/store"
)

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

func (s *Service) schedulePath(name string) string {
	return filepath.Join(s.Home.Dir, "schedules", name+".json")
}

func (s *Service) scheduleID(name string) string { return "hydra-" + name + "-" + s.Home.ID }

// CreateSchedule has Temporal start a batch of request at the given times, never two at once.
func (s *Service) CreateSchedule(ctx context.Context, name, file string, timing Timing, request json.RawMessage) error {
	if !scheduleName.MatchString(name) {
		return fmt.Errorf("a schedule cannot be named %q\n  use up to 64 letters, digits, dots and hyphens", name)
	}
	if _, err := time.LoadLocation(timing.Zone); err != nil || timing.Zone == "Local" {
		return fmt.Errorf("there is no time zone %q\n  use a name such as UTC or Europe/Berlin", timing.Zone)
	}
	if _, err := s.Schedule(ctx, name); err == nil {
		return fmt.Errorf("there is a schedule named %s already\n  choose another name, or delete that one first", name)
	}
	conn, err := s.Engine(ctx)
	if err != nil {
		return err
	}
	record, err := json.Marshal(scheduleRecord{1, name, file, timing})
	if err = errors.Join(err, disk.Write(s.schedulePath(name), record)); err != nil {
		return err
	}
	_, err = conn.ScheduleClient().Create(ctx, client.ScheduleOptions{
		ID: s.scheduleID(name), Spec: client.ScheduleSpec{CronExpressions: []string{timing.Cron}, TimeZoneName: timing.Zone},
		Overlap: enumspb.SCHEDULE_OVERLAP_POLICY_SKIP, CatchupWindow: timing.Late,
		Action: &client.ScheduleWorkflowAction{
			ID: contract.BatchWorkflowID(name), Workflow: contract.BatchWorkflow, TaskQueue: contract.ScheduleQueue(s.Home.ID),
			Args: []any{contract.BatchInput{Version: contract.Version, Request: request}},
		},
	})
	if refused, is := errors.AsType[*serviceerror.InvalidArgument](err); is {
		_ = os.Remove(s.schedulePath(name))
		return fmt.Errorf("--cron %q is refused: %s\n"+`  give minute, hour, day, month and weekday, as in "0 2 * * *", or @daily`, timing.Cron, refused.Message)
	} else if errors.Is(err, temporal.ErrScheduleAlreadyRunning) {
		return fmt.Errorf("Temporal has a schedule named %s already\n  delete it with `hydra schedule delete %[1]s`", name) //nolint:staticcheck // it is a name
	}
	return err
}

func (s *Service) schedule(ctx context.Context, name string) (record scheduleRecord, _ client.ScheduleHandle, err error) {
	if !scheduleName.MatchString(name) || store.ReadVersioned(s.schedulePath(name), &record) != nil {
		return record, nil, fmt.Errorf("there is no schedule %q\n  `hydra schedule list` shows them", name)
	}
	conn, err := s.Engine(ctx)
	if err != nil {
		return record, nil, err
	}
	return record, conn.ScheduleClient().GetHandle(ctx, s.scheduleID(name)), nil
}

// Schedule says how one stands.
func (s *Service) Schedule(ctx context.Context, name string) (Schedule, error) {
	record, handle, err := s.schedule(ctx, name)
	if err != nil {
		return Schedule{}, err
	}
	described, err := handle.Describe(ctx)
	if isNotFound(err) {
		return Schedule{}, fmt.Errorf("this Temporal server has no schedule %s\n  set HYDRA_TEMPORAL_ADDRESS as it was, or delete the schedule and create it again", name)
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

// ScheduleNames lists the home's schedules.
func (s *Service) ScheduleNames() []string {
	entries, _ := os.ReadDir(filepath.Dir(s.schedulePath("any")))
	var names []string
	for _, entry := range entries {
		if name, is := strings.CutSuffix(entry.Name(), ".json"); is && scheduleName.MatchString(name) {
			names = append(names, name)
		}
	}
	return names
}

// PauseSchedule starts no further batch, or undoes that. One that runs goes on.
func (s *Service) PauseSchedule(ctx context.Context, name string, paused bool) error {
	_, handle, err := s.schedule(ctx, name)
	if err != nil {
		return err
	}
	if paused {
		return handle.Pause(ctx, client.SchedulePauseOptions{})
	}
	return handle.Unpause(ctx, client.ScheduleUnpauseOptions{})
}

// TriggerSchedule starts a batch now, unless one of the schedule's runs.
func (s *Service) TriggerSchedule(ctx context.Context, name string) error {
	schedule, err := s.Schedule(ctx, name)
	if err != nil {
		return err
	}
	if schedule.Running {
		return fmt.Errorf("a batch of %s has not ended yet, and two never overlap\n  `hydra batch list` shows it once `hydra serve` has begun it", name)
	}
	_, handle, err := s.schedule(ctx, name)
	if err != nil {
		return err
	}
	return handle.Trigger(ctx, client.ScheduleTriggerOptions{})
}

// DeleteSchedule leaves its batches and their reports.
func (s *Service) DeleteSchedule(ctx context.Context, name string) error {
	_, handle, err := s.schedule(ctx, name)
	if err != nil {
		return err
	}
	if err := handle.Delete(ctx); err != nil && !isNotFound(err) {
		return err
	}
	return os.Remove(s.schedulePath(name))
}
