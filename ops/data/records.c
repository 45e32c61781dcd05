/* Ops that encode or decode records: sequences, CSV, images, audio and summaries. They have no kernels, but a
 * row shows that they have no effect either. Writing a summary is another op. */
#include "ops/data/groups.h"

static Status shape_all_like_first_input(ShapeCtx *c)
{
    for (int i = 0; i < c->output_count; i++) c->out[i].shape = c->in[0]->shape;
    return ST_OK;
}

static Status shape_decode_picture(ShapeCtx *c)
{
    int64_t channels = node_attr_int(c->node, "channels");
    c->out[0].shape =
        shape_make(c->arena, 3, (Dim[]){DIM_UNKNOWN, DIM_UNKNOWN, channels > 0 ? channels : DIM_UNKNOWN});
    return ST_OK;
}

static Status shape_decode_gif(ShapeCtx *c)
{
    c->out[0].shape = shape_of_rank(c, 4);
    return ST_OK;
}

static Status shape_jpeg_shape(ShapeCtx *c)
{
    c->out[0].shape = shape_vector(c->arena, 3);
    return ST_OK;
}

static Status shape_decode_wav(ShapeCtx *c)
{
    int64_t samples = node_attr_int(c->node, "desired_samples"),
            channels = node_attr_int(c->node, "desired_channels");
    c->out[0].shape =
        shape_matrix(c->arena, samples > 0 ? samples : DIM_UNKNOWN, channels > 0 ? channels : DIM_UNKNOWN);
    c->out[1].shape = SHAPE_SCALAR;
    return ST_OK;
}

static Status shape_spectrogram(ShapeCtx *c)
{
    c->out[0].shape = shape_with_dim(c->arena, shape_of_rank(c, 3), 0, shape_dim(c->in[0]->shape, 1));
    return ST_OK;
}

static Status shape_mfcc(ShapeCtx *c)
{
    Shape in = c->in[0]->shape;
    Dim coefficients = max_i64(node_attr_int(c->node, "dct_coefficient_count"), DIM_UNKNOWN);
    c->out[0].shape = shape_make(c->arena, 3, (Dim[]){shape_dim(in, 0), shape_dim(in, 1), coefficients});
    return ST_OK;
}

static const OpDef rows[] = {
    PURE_ROW(ParseSequenceExample, NULL),
    PURE_ROW(ParseSequenceExampleV2, NULL),
    PURE_ROW(ParseSingleSequenceExample, NULL),
    PURE_ROW(DecodeJSONExample, shape_like_first_input),
    PURE_ROW(DecodeCSV, shape_all_like_first_input),
    PURE_ROW(DecodeCompressed, shape_like_first_input),
    PURE_ROW(ParseTensor, NULL),
    PURE_ROW(SerializeTensor, shape_all_scalars),

    PURE(OP_DecodeJpeg, 0, shape_decode_picture, NULL, .import_form = "0"),
    PURE_ROW(DecodeAndCropJpeg, shape_decode_picture),
    PURE(OP_DecodePng, 0, shape_decode_picture, NULL, .import_form = "0"),
    PURE(OP_DecodeBmp, 0, shape_decode_picture, NULL, .import_form = "0"),
    PURE(OP_DecodeGif, 0, shape_decode_gif, NULL, .import_form = "0"),
    PURE_ROW(DecodeImage, NULL),
    PURE_ROW(ExtractJpegShape, shape_jpeg_shape),
    PURE_ROW(EncodeJpeg, shape_all_scalars),
    PURE_ROW(EncodeJpegVariableQuality, shape_all_scalars),
    PURE_ROW(EncodePng, NULL),
    PURE(OP_DecodeWav, 0, shape_decode_wav, NULL, .import_form = "0"),
    PURE_ROW(EncodeWav, shape_all_scalars),
    PURE(OP_AudioSpectrogram, 0, shape_spectrogram, NULL, .import_form = "2"),
    PURE_ROW(Mfcc, shape_mfcc),

    PURE_ROW(ScalarSummary, shape_all_scalars),
    PURE_ROW(HistogramSummary, shape_all_scalars),
    PURE_ROW(ImageSummary, shape_all_scalars),
    PURE_ROW(AudioSummary, shape_all_scalars),
    PURE_ROW(AudioSummaryV2, shape_all_scalars),
    PURE_ROW(TensorSummaryV2, shape_all_scalars),
    PURE_ROW(MergeSummary, shape_all_scalars),
    /* It puts its own node's name into the result, so two of them are never the same. */
    ROW(OP_TensorSummary, EFFECT_UNIQUE, 0, shape_all_scalars, NULL),
};

const OpGroup record_group = {"records", rows, COUNT(rows)};
