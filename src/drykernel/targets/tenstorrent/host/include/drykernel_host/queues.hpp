// What programs put on a queue: uploads, workloads, read-backs and events, with a mesh or without.
#pragma once

#include "programs.hpp"

namespace drykernel::host {

// What `--expect` takes the elements of a read-back for.
template <class T>
constexpr const char* element_name() {
    if constexpr (std::is_same_v<T, bfloat16>)
        return "bfloat16";
    else if constexpr (std::is_floating_point_v<T>)
        return sizeof(T) == 4 ? "float32" : "float64";
    else if constexpr (std::is_signed_v<T>)
        return sizeof(T) == 1 ? "int8" : sizeof(T) == 2 ? "int16" : sizeof(T) == 4 ? "int32" : "int64";
    else
        return sizeof(T) == 2 ? "uint16" : sizeof(T) == 4 ? "uint32" : sizeof(T) == 8 ? "uint64" : "uint8";
}

// The host's side of a transfer. A bare pointer does not say how much lies behind it.
struct HostData {
    const void* data;
    int64_t size_bytes = -1;
    const char* element = "uint8";

    HostData(const void* data) : data(data) {}
    template <class T>
    HostData(const T* data) : data(data), element(element_name<T>()) {}
    template <class T>
    HostData(const std::vector<T>& items)
        : data(items.data()), size_bytes(items.size() * sizeof(T)), element(element_name<T>()) {}
    template <class T>
    HostData(const std::shared_ptr<std::vector<T>>& items) : HostData(*items) {}
};

using Part = std::optional<tt::tt_metal::BufferRegion>;

inline void write(Handle device, AnyBuffer buffer, HostData host, bool blocking, Part part = {}) {
    call("write_buffer", device, buffer.handle(), host.data, host.size_bytes, part ? part->offset : 0,
         part ? part->size : buffer.size(), blocking);
}

inline void read(Handle device, AnyBuffer buffer, HostData host, bool blocking, Part part = {}) {
    call("read_buffer", device, buffer.handle(), host.data, host.size_bytes, part ? part->offset : 0,
         part ? part->size : buffer.size(), host.element, blocking);
}

template <class T>
HostData resized(std::vector<T>& items, size_t size_bytes) {
    items.resize(size_bytes / sizeof(T));
    return items;
}

inline HostData resized(HostData pointer, size_t) { return pointer; }

}  // namespace drykernel::host

namespace tt::tt_metal::distributed {

class MeshWorkload {
  public:
    MeshWorkload() = default;
    MeshWorkload(MeshWorkload&&) = default;
    MeshWorkload& operator=(MeshWorkload&&) = default;

    void add_program(const MeshCoordinateRange& devices, Program&& program) {
        devices.end_coord().require_origin();
        drykernel::host::require(programs_.empty(), "the workload already has a program for this device");
        programs_.try_emplace(devices, std::move(program));
    }
    std::unordered_map<MeshCoordinateRange, Program>& get_programs() { return programs_; }
    const std::unordered_map<MeshCoordinateRange, Program>& get_programs() const { return programs_; }

  private:
    std::unordered_map<MeshCoordinateRange, Program> programs_;
};

class ShardDataTransfer {
  public:
    explicit ShardDataTransfer(const MeshCoordinate& place) { place.require_origin(); }
    ShardDataTransfer& host_data(void* data) { return data_ = data, *this; }
    ShardDataTransfer& region(std::optional<BufferRegion> part) { return region_ = part, *this; }
    void* host_data() const { return data_; }
    std::optional<BufferRegion> region() const { return region_; }

  private:
    void* data_ = nullptr;
    std::optional<BufferRegion> region_;
};

inline void MeshCommandQueue::enqueue_mesh_workload(MeshWorkload& workload, bool blocking) {
    if (workload.get_programs().empty()) drykernel::call("enqueue_empty_workload", handle);
    for (auto& [devices, program] : workload.get_programs())
        drykernel::call("enqueue_program", handle, program.handle, blocking);
}

inline void MeshCommandQueue::enqueue_write_mesh_buffer(const std::shared_ptr<MeshBuffer>& buffer,
                                                        const void* data, bool blocking) {
    drykernel::host::write(handle, buffer, data, blocking);
}

inline void MeshCommandQueue::enqueue_read_mesh_buffer(void* data, const std::shared_ptr<MeshBuffer>& buffer,
                                                       bool blocking) {
    if (!blocking) drykernel::call("mesh_read_without_blocking", handle);
    drykernel::host::read(handle, buffer, static_cast<const void*>(data), true);
}

inline void MeshCommandQueue::enqueue_write_shards(const std::shared_ptr<MeshBuffer>& buffer,
                                                   ttsl::Span<const ShardDataTransfer> shards,
                                                   bool blocking) {
    for (const auto& shard : shards)
        drykernel::host::write(handle, buffer, static_cast<const void*>(shard.host_data()), blocking,
                               shard.region());
}

inline void MeshCommandQueue::enqueue_read_shards(ttsl::Span<const ShardDataTransfer> shards,
                                                  const std::shared_ptr<MeshBuffer>& buffer, bool blocking) {
    for (const auto& shard : shards)
        drykernel::host::read(handle, buffer, static_cast<const void*>(shard.host_data()), blocking,
                              shard.region());
}

inline MeshWorkload CreateMeshWorkload() { return {}; }

inline void AddProgramToMeshWorkload(MeshWorkload& workload, Program&& program,
                                     const MeshCoordinateRange& devices) {
    workload.add_program(devices, std::move(program));
}

inline void EnqueueMeshWorkload(MeshCommandQueue& queue, MeshWorkload& workload, bool blocking) {
    queue.enqueue_mesh_workload(workload, blocking);
}

template <class T>
void EnqueueWriteMeshBuffer(MeshCommandQueue& queue, const std::shared_ptr<MeshBuffer>& buffer,
                            const std::vector<T>& source, bool blocking = false) {
    drykernel::host::write(queue.handle, buffer, source, blocking);
}

template <class T>
void WriteShard(MeshCommandQueue& queue, const std::shared_ptr<MeshBuffer>& buffer,
                const std::vector<T>& source, const MeshCoordinate& place, bool blocking = false) {
    place.require_origin();
    drykernel::host::write(queue.handle, buffer, source, blocking);
}

template <class T>
void EnqueueReadMeshBuffer(MeshCommandQueue& queue, std::vector<T>& target,
                           const std::shared_ptr<MeshBuffer>& buffer, bool blocking = true) {
    if (!blocking) drykernel::call("mesh_read_without_blocking", queue.handle);
    drykernel::host::read(queue.handle, buffer, drykernel::host::resized(target, buffer->size()), true);
}

template <class T>
void ReadShard(MeshCommandQueue& queue, std::vector<T>& target, const std::shared_ptr<MeshBuffer>& buffer,
               const MeshCoordinate& place, bool blocking = true) {
    place.require_origin();
    drykernel::host::read(queue.handle, buffer, drykernel::host::resized(target, buffer->size()), blocking);
}

inline void Finish(MeshCommandQueue& queue) { queue.finish(); }
inline void Synchronize(MeshDevice* mesh, std::optional<uint8_t> queue) {
    mesh->mesh_command_queue(queue).finish();
}
inline void EventSynchronize(const MeshEvent& event) {
    drykernel::call("await_event", event.device, event.position);
}

// A query that answers "done" orders the host after the event, as a wait does.
inline bool EventQuery(const MeshEvent& event) { return EventSynchronize(event), true; }

}  // namespace tt::tt_metal::distributed

namespace tt::tt_metal {

using distributed::Finish;
inline void Synchronize(IDevice* device) { device->command_queue().finish(); }

inline void EnqueueWriteBuffer(CommandQueue& queue, drykernel::host::AnyBuffer buffer,
                               drykernel::host::HostData source, bool blocking) {
    drykernel::host::write(queue.handle, buffer, source, blocking);
}

inline void EnqueueWriteSubBuffer(CommandQueue& queue, drykernel::host::AnyBuffer buffer,
                                  drykernel::host::HostData source, const BufferRegion& part, bool blocking) {
    drykernel::host::write(queue.handle, buffer, source, blocking, part);
}

template <class Target>
void EnqueueReadBuffer(CommandQueue& queue, drykernel::host::AnyBuffer buffer, Target&& target,
                       bool blocking) {
    drykernel::host::read(queue.handle, buffer, drykernel::host::resized(target, buffer.size()), blocking);
}

template <class Target>
void EnqueueReadSubBuffer(CommandQueue& queue, drykernel::host::AnyBuffer buffer, Target&& target,
                          const BufferRegion& part, bool blocking) {
    drykernel::host::read(queue.handle, buffer, drykernel::host::resized(target, part.size), blocking, part);
}

inline void EnqueueProgram(CommandQueue& queue, Program& program, bool blocking) {
    drykernel::call("enqueue_program", queue.handle, program.handle, blocking);
}

// "Slow dispatch", where the host makes each step itself.
namespace detail {

inline void WriteToBuffer(drykernel::host::AnyBuffer buffer, drykernel::host::HostData source) {
    drykernel::host::write(buffer.buffer->device()->handle, buffer, source, true);
}

template <class Target>
void ReadFromBuffer(drykernel::host::AnyBuffer buffer, Target&& target) {
    drykernel::host::read(buffer.buffer->device()->handle, buffer,
                          drykernel::host::resized(target, buffer.size()), true);
}

inline void LaunchProgram(IDevice* device, Program& program, bool wait_until_done = true,
                          bool /*force*/ = false) {
    if (!wait_until_done) drykernel::host::refuse("`LaunchProgram` without waiting for the cores");
    drykernel::call("enqueue_program", device->handle, program.handle, true);
}

inline bool WriteToDeviceL1(IDevice* device, const CoreCoord& core, uint32_t address,
                            std::span<const uint8_t> source) {
    drykernel::call("write_l1", device->handle, core.x, core.y, address, drykernel::host::bytes_of(source));
    return true;
}

inline bool WriteToDeviceL1(IDevice* device, const CoreCoord& core, uint32_t address,
                            const std::vector<uint32_t>& words) {
    return WriteToDeviceL1(device, core, address,
                           {reinterpret_cast<const uint8_t*>(words.data()), 4 * words.size()});
}

inline bool ReadFromDeviceL1(IDevice* device, const CoreCoord& core, uint32_t address,
                             std::span<uint8_t> target) {
    drykernel::call("read_l1", device->handle, core.x, core.y, address, target.data(), target.size());
    return true;
}

inline bool ReadFromDeviceL1(IDevice* device, const CoreCoord& core, uint32_t address, uint32_t size_bytes,
                             std::vector<uint32_t>& words) {
    words.resize((size_bytes + 3) / 4);
    return ReadFromDeviceL1(device, core, address, {reinterpret_cast<uint8_t*>(words.data()), size_bytes});
}

}  // namespace detail

}  // namespace tt::tt_metal
