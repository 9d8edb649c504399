# SELD_EXPORT=/absolute/path/to/export docker compose up
services:
  seld:
    image: tensorflow/serving:${TF_SERVING_TAG:-latest}
    command: --model_config_file=/etc/seld/models.config
    ports: # this machine only: TF Serving has no authentication
      - "127.0.0.1:8500:8500" # gRPC
      - "127.0.0.1:8501:8501" # REST
    volumes:
      - ${SELD_EXPORT:?name the folder that seld-tf export wrote}/saved_model:/models/seld:ro
      - ./models.config:/etc/seld/models.config:ro
