/** The precision in which each op runs under `torch.autocast("cpu")`. Ops that are not listed keep their dtypes. */

import { autocast } from "../autograd/mode";
import { type DType, isFloating } from "../dtype";
import { Tensor } from "../tensor";
import type { Declaration } from "./registry";
import { snakeCase } from "./schema";

const words = (text: string): Set<string> => new Set(text.trim().split(/\s+/));

/** Products, which a lower precision speeds up on a desktop. */
const LOWERED = words(`
  addbmm addmm baddbmm bmm mm matmul linear tensordot vecdot multi_dot chain_matmul cov corrcoef prelu
  conv1d conv2d conv3d conv_transpose1d conv_transpose2d conv_transpose3d
  scaled_dot_product_attention multi_head_attention_forward`);

/** Losses, factorisations and others that need the range or the digits of float32. */
const WIDENED = words(`
  binary_cross_entropy binary_cross_entropy_with_logits cosine_embedding_loss cross_entropy linear_cross_entropy
  ctc_loss hinge_embedding_loss huber_loss kl_div l1_loss margin_ranking_loss mse_loss multi_margin_loss
  multilabel_margin_loss nll_loss poisson_nll_loss smooth_l1_loss soft_margin_loss triplet_margin_loss
  cholesky cholesky_ex cholesky_inverse cholesky_solve cond eig eigh eigvals eigvalsh geqrf householder_product inv
  inv_ex inverse lstsq lu_solve matrix_rank orgqr ormqr pinverse qr solve svd svdvals tensorinv tensorsolve
  triangular_solve fft fft2 fftn hfft ifft ifft2 ifftn ihfft irfft irfft2 irfftn rfft rfft2 rfftn stft
  adaptive_avg_pool3d adaptive_max_pool3d avg_pool3d max_pool3d fractional_max_pool2d fractional_max_pool3d
  max_unpool1d max_unpool2d max_unpool3d grid_sample grid_sampler grid_sampler_2d grid_sampler_3d
  cdist nanquantile polar prod quantile trace view_as_complex`);

/** In PyTorch a gated step ends in the dtype of its state, but for the LSTM layer, which is one lowered op. */
function recurrentPrecision(name: string, args: unknown[], lower: DType): DType {
  const isGated = args.includes("GRU") || (args.includes("LSTM") && name === "recurrent_cell");
  return isGated ? (args.find(Array.isArray) as Tensor[])[0].dtype : lower;
}

/** Only a sum over a letter makes a product of it. */
function contracts([equation, operands]: unknown[]): boolean {
  if (typeof equation !== "string" || !Array.isArray(operands) || operands.length < 2) return false;
  const [left, right = ""] = equation.split("->");
  const [first, ...others] = left.split(",");
  return [...first].some(
    (letter) => /\w/.test(letter) && !right.includes(letter) && others.join().includes(letter),
  );
}

function precisionOf(name: string, args: unknown[], lower: DType): DType | null {
  if (LOWERED.has(name) || (name === "einsum" && contracts(args))) return lower;
  if (WIDENED.has(name) || (name === "pad" && (args.includes("reflect") || args.includes("replicate"))))
    return "float32";
  if (name.includes("recurrent_")) return recurrentPrecision(name, args, lower);
  return name === "index_copy" ? (args[0] as Tensor).dtype : null;
}

function converted(value: unknown, dtype: DType): unknown {
  if (Array.isArray(value)) return value.map((item) => converted(item, dtype));
  const isEligible = value instanceof Tensor && isFloating(value.dtype) && value.dtype !== "float64";
  return isEligible && isFloating(dtype) && dtype !== "float64" ? value.cast(dtype) : value;
}

export function autocastArguments({ schema }: Declaration, args: unknown[]): unknown[] {
  const dtype = precisionOf(snakeCase(schema.name), args, autocast.dtype as DType);
  return dtype ? (converted(args, dtype) as unknown[]) : args;
}
