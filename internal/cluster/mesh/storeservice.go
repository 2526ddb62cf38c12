package mesh

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"

	"google.golang.org/grpc/codes"
	_ "google.golang.org/grpc/encoding/gzip" // nodes compress transcripts and outputs with it
	"google.golang.org/grpc/status"

	"hydranet/internal/cluster/meshv1"
	"hydranet/internal/code/workspace"
	"hydranet/internal/contract"
	"hydranet/internal/runs/store"
)

// maxBlob bounds a transcript's turn, an output or a test report.
const maxBlob = 256 << 20

var (
	runID  = regexp.MustCompile(`^[0-9a-f]{1,64}$`)
	digest = regexp.MustCompile(`^[0-9a-f]{64}$`)
)

// storeService keeps nothing between calls: all its writes are named by content or by key, so it can share a run's
// folder with the run's worker.
type storeService struct {
	meshv1.UnimplementedStoreServiceServer
	home    *store.Home
	cluster *Cluster
}

// open refuses the runs that never left this machine.
func (s storeService) open(id string) (store.Run, store.Manifest, error) {
	if !runID.MatchString(id) {
		return store.Run{}, store.Manifest{}, refusal{notAllowed, fmt.Sprintf("%.70q is no run's id", id)}
	}
	run := s.home.Run(id)
	manifest, err := run.Manifest()
	if errors.Is(err, fs.ErrNotExist) || err == nil && !manifest.Input.Mesh {
		err = refusal{notAllowed, "the cluster has no run " + id}
	}
	return run, manifest, err
}

func (s storeService) withRepo(id string, use func(*workspace.Repository) error) error {
	run, _, err := s.open(id)
	if err != nil {
		return err
	}
	return withRepo(run, use)
}

func withRepo(run store.Run, use func(*workspace.Repository) error) error {
	repo, err := workspace.Open(run.RepoDir())
	if err != nil {
		return err
	}
	defer repo.Close()
	return use(repo)
}

func checkDigest(name string) error {
	if !digest.MatchString(name) {
		return refusal{notAllowed, fmt.Sprintf("%.70q is no SHA-256", name)}
	}
	return nil
}

func (s storeService) Read(request *meshv1.ReadRequest, stream meshv1.StoreService_ReadServer) error {
	data, err := s.read(stream.Context(), request)
	if errors.Is(err, fs.ErrNotExist) {
		return status.Errorf(codes.NotFound, "run %s has no %s %s", request.GetRun(), request.GetItem(), request.GetName())
	} else if err != nil {
		return err
	}
	_, err = chunkWriter(func(data []byte) error { return stream.Send(&meshv1.ReadResponse{Data: data}) }).Write(data)
	return err
}

func (s storeService) read(ctx context.Context, request *meshv1.ReadRequest) (data []byte, err error) {
	run, manifest, err := s.open(request.GetRun())
	item, name := request.GetItem(), request.GetName()
	if err == nil && (item == meshv1.Item_ITEM_BLOB || item == meshv1.Item_ITEM_STEP) {
		err = checkDigest(name)
	}
	switch {
	case err != nil:
		return nil, err
	case item == meshv1.Item_ITEM_MANIFEST:
		return json.Marshal(manifest)
	case item == meshv1.Item_ITEM_BLOB:
		return run.Get(contract.Ref(name))
	case item == meshv1.Item_ITEM_STEP:
		return run.Step(name)
	}
	err = withRepo(run, func(repo *workspace.Repository) (err error) {
		switch base := manifest.Origin.Base.Tree; item {
		case meshv1.Item_ITEM_EXCLUDES:
			data, err = repo.Excludes()
		case meshv1.Item_ITEM_BASE_FILE:
			if data, err = fs.ReadFile(repo.FS(base), name); !fs.ValidPath(name) {
				return refusal{notAllowed, fmt.Sprintf("%.200q leads out of the repository", name)}
			}
		case meshv1.Item_ITEM_ANCESTORS:
			if caller, _ := s.cluster.recognise(callerOf(ctx)); caller.Role != contract.RoleSandbox {
				return refusal{notAllowed, "only a sandbox node may read the history"}
			}
			// This process does not know the values of a run's secrets, and so cannot keep them out.
			if len(manifest.Input.Settings.Secrets) == 0 {
				data, err = repo.ArchiveAncestors(ctx, manifest.Origin)
			}
		case meshv1.Item_ITEM_DIFF:
			var diff string
			diff, err = repo.Diff(base, name)
			data = []byte(diff)
		default:
			err = status.Errorf(codes.InvalidArgument, "there is no item %s", item)
		}
		return err
	})
	return data, err
}

func (s storeService) PublishBlob(stream meshv1.StoreService_PublishBlobServer) error {
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	run, _, err := s.open(first.GetRun())
	var data []byte
	for part := first; err == nil; part, err = stream.Recv() {
		if data = append(data, part.GetData()...); len(data) > maxBlob {
			return status.Errorf(codes.ResourceExhausted, "a blob may have %d MB at most", maxBlob>>20)
		}
	}
	if !errors.Is(err, io.EOF) {
		return err
	}
	if store.RefOf(data) != contract.Ref(first.GetSha256()) {
		return fmt.Errorf("%w: the blob does not match its hash", workspace.ErrRefused)
	}
	if _, err := run.Put(data); err != nil {
		return err
	}
	return stream.SendAndClose(&meshv1.PublishBlobResponse{})
}

func (s storeService) PublishStep(_ context.Context, request *meshv1.PublishStepRequest) (*meshv1.PublishStepResponse, error) {
	run, _, err := s.open(request.GetRun())
	if err = errors.Join(err, checkDigest(request.GetKey())); err != nil {
		return nil, err
	}
	if !json.Valid(request.GetResult()) {
		return nil, fmt.Errorf("%w: a step's result must be JSON", workspace.ErrRefused)
	}
	for _, blob := range request.GetBlobs() {
		if _, err := run.Put(blob); err != nil {
			return nil, err
		}
	}
	for _, b := range request.GetTrees() {
		if err := withRepo(run, func(repo *workspace.Repository) error { return repo.Unbundle(bundleOf(b)) }); err != nil {
			return nil, err
		}
	}
	winner, err := run.PublishStep(request.GetKey(), request.GetResult())
	return &meshv1.PublishStepResponse{Result: winner}, err
}

func bundleOf(b *meshv1.Bundle) workspace.Bundle {
	return workspace.Bundle{Tree: b.GetTree(), Like: b.GetLike(), Answers: b.GetAnswers()}
}

func bundleMessage(b workspace.Bundle) *meshv1.Bundle {
	return &meshv1.Bundle{Tree: b.Tree, Like: b.Like, Answers: b.Answers}
}

// FetchBundle leaves whatever goes wrong to FetchObjects, which the node calls next.
func (s storeService) FetchBundle(_ context.Context, request *meshv1.FetchBundleRequest) (*meshv1.FetchBundleResponse, error) {
	response := &meshv1.FetchBundleResponse{}
	return response, s.withRepo(request.GetRun(), func(repo *workspace.Repository) error {
		if b, err := repo.Bundle(request.GetTree(), request.GetLike()); err == nil {
			response.Bundle = bundleMessage(b)
		}
		return nil
	})
}

func (s storeService) FetchObjects(request *meshv1.FetchObjectsRequest, stream meshv1.StoreService_FetchObjectsServer) error {
	return s.withRepo(request.GetRun(), func(repo *workspace.Repository) error {
		return answer(repo, request.GetWants(), func(chunk *meshv1.Chunk) error { return stream.Send(&meshv1.FetchObjectsResponse{Chunk: chunk}) })
	})
}

func (s storeService) PublishObjects(stream meshv1.StoreService_PublishObjectsServer) error {
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	offer := first.GetOffer()
	return s.withRepo(offer.GetRun(), func(repo *workspace.Repository) error {
		return repo.Receive(offer.GetTree(), offer.GetLike(), source(func(wants *meshv1.Wants) (func() (*meshv1.Chunk, error), error) {
			next := func() (*meshv1.Chunk, error) { part, err := stream.Recv(); return part.GetChunk(), err }
			return next, stream.Send(&meshv1.PublishObjectsResponse{Wants: wants})
		}))
	})
}
