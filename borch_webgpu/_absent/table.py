"""The parts of PyTorch that a browser tab cannot have, and whose names programs and libraries still mention.

Under each reason are modules, and under each module its names. `Class.member` is a member of a listed name, and
`name?` is a question whose answer is False. A module that has a file takes its names with `absent` or `load_on_use`.

A name that is not listed does not exist, so `hasattr` says no. Leave out any name that a library probes for in order to
fall back on something that works.
"""

_SHARDING = """
    BackwardPrefetch CPUOffload FullOptimStateDictConfig FullStateDictConfig FullyShardedDataParallel MixedPrecision
    ShardingStrategy ShardingStrategy.FULL_SHARD StateDictType StateDictType.FULL_STATE_DICT
"""
_PLACEMENTS = "Partial Placement Replicate Shard"
_QUANTIZATION = """
    DeQuantStub QConfig QuantStub convert default_qconfig fuse_modules get_default_qat_qconfig get_default_qconfig
    prepare prepare_qat quantize quantize_dynamic quantize_qat QuantWrapper FakeQuantize HistogramObserver
    MinMaxObserver MovingAverageMinMaxObserver PerChannelMinMaxObserver default_dynamic_qconfig default_observer
    default_qat_qconfig default_weight_observer float16_dynamic_qconfig float_qparams_weight_only_qconfig
"""

FEATURES: dict[str, dict[str, str]] = {
    "a browser tab is one process with one GPU. Train the model directly.": {
        "torch.distributed": """
            is_available? is_initialized? is_gloo_available? is_mpi_available? is_nccl_available? is_xccl_available?
            is_torchelastic_launched?
            Backend DeviceMesh FileStore ProcessGroup TCPStore group group.WORLD
            ReduceOp ReduceOp.AVG ReduceOp.MAX ReduceOp.MIN ReduceOp.PRODUCT ReduceOp.SUM
            init_device_mesh init_process_group destroy_process_group new_group get_backend get_rank get_world_size
            all_gather all_gather_into_tensor all_gather_object all_reduce all_to_all all_to_all_single barrier
            broadcast broadcast_object_list gather gather_object get_process_group_ranks irecv isend recv reduce
            reduce_scatter reduce_scatter_tensor scatter send
            P2POp Store Work batch_isend_irecv get_global_rank get_group_rank monitored_barrier scatter_object_list
        """,
        "torch.distributed._composable": "",
        "torch.distributed._composable.fsdp": "FSDPModule fully_shard",
        "torch.distributed._functional_collectives": "all_to_all_single_autograd wait_tensor",
        "torch.distributed._tensor": "DTensor",
        "torch.distributed.algorithms": "",
        "torch.distributed.algorithms.join": "Join",
        "torch.distributed.checkpoint": "load save",
        "torch.distributed.device_mesh": "DeviceMesh init_device_mesh",
        "torch.distributed.fsdp": f"{_SHARDING} CPUOffloadPolicy FSDPModule MixedPrecisionPolicy fully_shard",
        "torch.distributed.fsdp.fully_sharded_data_parallel": _SHARDING,
        "torch.distributed.fsdp.wrap": "size_based_auto_wrap_policy transformer_auto_wrap_policy",
        "torch.distributed.optim": "DistributedOptimizer PostLocalSGDOptimizer ZeroRedundancyOptimizer",
        "torch.distributed.tensor": f"{_PLACEMENTS} DTensor distribute_tensor",
        "torch.distributed.tensor._utils": "compute_local_shape_and_global_offset",
        "torch.distributed.tensor.placement_types": f"{_PLACEMENTS} _StridedShard",
        "torch.nn.parallel.distributed": "DistributedDataParallel",
    },
    "a browser tab has one device. Call the model on the whole batch.": {
        "torch.nn.parallel": "gather parallel_apply replicate scatter",
    },
    "a browser tab cannot start processes. Call the function directly.": {
        "torch.multiprocessing": """
            Array Event Lock Manager Pipe Pool Process Queue SimpleQueue Value get_context spawn start_processes
            Barrier BoundedSemaphore Condition JoinableQueue RLock RawArray RawValue Semaphore
            active_children current_process freeze_support get_sharing_strategy
        """,
    },
    "it needs PyTorch's compiler. Save the state_dict, and do this step in desktop PyTorch.": {
        "torch": "SymBool SymFloat SymInt",
        "torch._higher_order_ops": "",
        "torch._higher_order_ops.associative_scan": "associative_scan",
        "torch.export": "ExportedProgram export load save",
        "torch.fx": "Graph GraphModule Interpreter Node Proxy Tracer Transformer replace_pattern symbolic_trace",
        "torch.onnx": "register_custom_op_symbolic",
        "torch.utils.cpp_extension": "BuildExtension CUDAExtension CppExtension load load_inline",
        "torch.utils.mobile_optimizer": "optimize_for_mobile",
    },
    "TorchScript files need PyTorch's compiler. Use torch.save and torch.load on the state_dict.": {
        "torch.jit": "Attribute Future RecursiveScriptModule fork interface load save wait",
    },
    "it needs PyTorch's compiler. Use scaled_dot_product_attention with a mask.": {
        "torch.nn.attention.flex_attention": """
            AuxRequest BlockMask _DEFAULT_SPARSE_BLOCK_SIZE
            and_masks create_block_mask create_mask flex_attention or_masks
        """,
    },
    "there is no dispatcher here. Call the function of the same name in torch, or use torch.library.custom_op.": {
        "torch.library": "Library define impl opcheck register_vmap",
        "torch.ops.aten": "add addmm baddbmm bmm convolution convolution_backward matmul mm mul relu",
        "torch.utils._python_dispatch": "is_traceable_wrapper_subclass? TorchDispatchMode",
    },
    "there are no quantised dtypes here. Do this step in desktop PyTorch.": {
        "torch.ao": "",
        "torch.ao.quantization": _QUANTIZATION,
        "torch.quantization": _QUANTIZATION,
    },
    "there is no CUDA device here. Tensors on `cpu` use this tab's GPU.": {
        "torch.autograd.profiler": "emit_nvtx",
    },
    "every tensor is rectangular here. Pad the sequences, and use a mask.": {
        "torch.nested": "as_nested_tensor nested_tensor nested_tensor_from_jagged to_padded_tensor",
    },
    "sparse tensors have only the COO layout and its common ops. Use `to_dense()`.": {
        "torch.sparse": "as_sparse_gradcheck sampled_addmm spdiags spsolve to_sparse_semi_structured",
    },
    "autograd runs in reverse mode only. Use torch.func.jvp.": {
        "torch.autograd.forward_ad": "dual_level make_dual unpack_dual",
    },
    "there are no data pipes here. Write an IterableDataset.": {
        "torch.utils.data.datapipes": "",
        "torch.utils.data.datapipes.iter": "",
        "torch.utils.data.datapipes.iter.combinatorics": "ShufflerIterDataPipe",
    },
    "it runs code from GitHub, which a tab cannot fetch. Use torchvision.models, or upload the files.": {
        "torch.hub": "help list load",
    },
    "it is compiled code that is not offered here. Do this step in desktop PyTorch.": {
        "torchvision.ops": "DeformConv2d RoIAlign deform_conv2d roi_align roi_pool",
    },
}
